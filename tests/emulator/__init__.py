"""The demo's emulator, extended with Google's checks and with fault injection, and its tests."""
