"""Voice normalization by HMMs of line spectrum pairs and PSOLA (Pellom & Hansen 1997)."""
