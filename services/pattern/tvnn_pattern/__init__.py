"""The pattern service: a language model that labels Koopman matrices."""
