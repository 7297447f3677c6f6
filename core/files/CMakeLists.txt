memtide_layer(files SOURCES claim.cpp draft.cpp USES model system)
