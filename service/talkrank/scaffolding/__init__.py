"""What `init` generates: a config, control tabs, a script that creates the form, and QR codes."""
