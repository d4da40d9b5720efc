"""The default framing of a face crop. Planning reads it too, so nothing is imported."""

SIZE, EYE_DISTANCE, EYE_HEIGHT = (256, 256), 0.34, 0.23
