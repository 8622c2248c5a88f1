"""The pages that `postroom serve` offers."""
