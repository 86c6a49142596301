"""The reports and the plots of the commands."""
