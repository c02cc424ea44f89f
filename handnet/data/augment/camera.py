"""What light and cameras do to a picture."""

import albumentations as A

from handnet.config.settings import AugmentSettings


def camera_effects(settings: AugmentSettings) -> A.Compose:
    spread = settings.colour
    light = [
        A.RandomGamma((60, 180), p=1),
        A.MultiplicativeNoise((0.35, 0.75), p=0.5),  # darkness
        A.MultiplicativeNoise((0.65, 1.2), per_channel=True, p=1),  # white balance
        A.ToGray(p=0.5),
        A.HueSaturationValue(90, 20, 0, p=0.5),
    ]
    blur = [A.MotionBlur((3, 7), p=1), A.GaussianBlur(sigma_limit=(0.4, 1.2), p=0.5)]
    sensor = [A.GaussNoise((0.01, 0.04), p=0.5), A.ImageCompression(quality_range=(20, 70), p=1)]
    effects = [
        A.ColorJitter(spread, spread, spread, spread / 10, p=0.8 * (spread > 0)),
        A.OneOf(light, p=settings.camera),
        A.OneOf(blur, p=settings.camera / 2),
        A.OneOf(sensor, p=settings.camera / 2),
    ]
    # Each is seeded for every crop, which for those that never run is a tenth of its time.
    return A.Compose([effect for effect in effects if effect.p], strict=True)
