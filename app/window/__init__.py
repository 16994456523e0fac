"""The desktop window: `model` holds the state, and everything else shows it."""
