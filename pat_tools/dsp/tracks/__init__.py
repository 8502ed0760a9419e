"""Values over time: pitch contours, labelled segments and their errors."""
