memtide_check_includes(ui analysis model)

add_library(memtide_ui STATIC
    main_window.cpp session.cpp theme.cpp
    models/process_model.cpp models/site_model.cpp models/stack_model.cpp
    timeline/curve_plottable.cpp timeline/lane_plot.cpp timeline/mark_painter.cpp timeline/timeline.cpp
    views/banner.cpp views/findings_view.cpp views/ledger_view.cpp views/process_view.cpp views/selection_summary.cpp
    views/sites_view.cpp views/source_view.cpp views/stack_view.cpp)
set_target_properties(memtide_ui PROPERTIES AUTOMOC ON)
target_include_directories(memtide_ui PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(memtide_ui PRIVATE QCUSTOMPLOT_USE_LIBRARY PUBLIC MEMTIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memtide_ui PUBLIC memtide_analysis Qt6::Widgets PRIVATE QCustomPlotQt6::QCustomPlotQt6)
