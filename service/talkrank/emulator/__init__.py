"""An event simulator and a loopback emulator of Google Sheets, for `talkrank demo`."""
