"""The formats that are XML: XMLBIF and XDSL."""
