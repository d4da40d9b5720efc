"""Finding a face, following its head, and cropping it."""
