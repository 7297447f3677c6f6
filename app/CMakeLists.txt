add_subdirectory(cli)
if(MEMTIDE_GUI)
    add_subdirectory(gui)
endif()
