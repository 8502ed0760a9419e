"""Speech as pitch, envelope, aperiodicity and pitch marks: analysis and synthesis."""
