"""MLflow: track runs, publish and promote models, and pull them."""
