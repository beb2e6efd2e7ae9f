"""The bilingual XML formats: XLIFF, TMX and the evaluation sets of WMT and CCMT."""
