"""The long-running side: one cycle on a spreadsheet, its writes, the poller and its health."""
