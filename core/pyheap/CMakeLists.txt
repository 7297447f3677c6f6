memtide_layer(pyheap
    SOURCES
        byte_claims.cpp collector.cpp contents.cpp garbage.cpp heap_reader.cpp interpreter.cpp iterators.cpp measure.cpp
        notebook.cpp object_map.cpp objects.cpp owner.cpp path.cpp process_memory.cpp python_process.cpp range_set.cpp
        references.cpp retained_size.cpp retained_tree.cpp roots.cpp sampled_block.cpp variable_walk.cpp variables.cpp
        adapters/arrow.cpp adapters/malloc_chunks.cpp adapters/native_memory.cpp adapters/numpy.cpp adapters/payload.cpp
        adapters/pointer_search.cpp adapters/polars.cpp adapters/torch.cpp
    USES cpython model system)
