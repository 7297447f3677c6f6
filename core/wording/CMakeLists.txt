memtide_layer(wording
    SOURCES
        budget.cpp causes.cpp comparison.cpp diagnosis.cpp finding.cpp gpus.cpp holders.cpp kept_blocks.cpp limits.cpp
        outline.cpp peak.cpp remedies.cpp remedy_table.cpp report.cpp report_parts.cpp words.cpp
    USES analysis model store)
