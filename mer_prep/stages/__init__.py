"""The stages. Each computes one feature of a clip from earlier features."""
