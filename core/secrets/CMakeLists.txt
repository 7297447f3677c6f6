memtide_layer(secrets SOURCES masking.cpp names.cpp shapes.cpp source_masking.cpp USES model)
