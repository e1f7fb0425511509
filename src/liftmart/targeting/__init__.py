"""Whom to give which action next, and what that will earn."""
