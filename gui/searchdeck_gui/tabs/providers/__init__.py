"""The Providers tab: the picker, each provider's card, and its usage."""
