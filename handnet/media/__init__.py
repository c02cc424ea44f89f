"""`handnet detect`: images, folders, videos and streams in, JSON and annotated copies out."""
