"""The award ceremony: the projector page and the audience view."""
