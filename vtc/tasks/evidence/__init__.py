"""Evidence search credits the aspects of a question that the selected passages support."""
