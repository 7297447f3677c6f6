// What the headers say of the layouts that a census reads.

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <pycore_gc.h>
#include <pycore_interp.h>
#include <pycore_runtime.h>
#include <structmember.h>
#if PY_MINOR_VERSION >= 11
#include <pycore_dict.h>
#include <pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#endif
#include <stddef.h>

typedef void (*Fact)(const char* name, long value);

static void state_objects(Fact fact) {
    fact("type_name", offsetof(PyTypeObject, tp_name));
    fact("type_basic_size", offsetof(PyTypeObject, tp_basicsize));
    fact("type_item_size", offsetof(PyTypeObject, tp_itemsize));
    fact("type_flags", offsetof(PyTypeObject, tp_flags));
    fact("type_members", offsetof(PyTypeObject, tp_members));
    fact("type_base", offsetof(PyTypeObject, tp_base));
    fact("type_dict", offsetof(PyTypeObject, tp_dict));
    fact("type_dict_offset", offsetof(PyTypeObject, tp_dictoffset));
    fact("type_cached_keys", offsetof(PyHeapTypeObject, ht_cached_keys));
    fact("flag_heap_type", Py_TPFLAGS_HEAPTYPE);
    fact("flag_ready", Py_TPFLAGS_READY);
    fact("flag_collected", Py_TPFLAGS_HAVE_GC);
    fact("flag_is_type", Py_TPFLAGS_TYPE_SUBCLASS);
    fact("member_size", sizeof(PyMemberDef));
    fact("member_offset", offsetof(PyMemberDef, offset));
    fact("tuple_items", offsetof(PyTupleObject, ob_item));
    fact("list_items", offsetof(PyListObject, ob_item));
    fact("object_length", offsetof(PyDictObject, ma_used));
    fact("dict_keys", offsetof(PyDictObject, ma_keys));
    fact("dict_values", offsetof(PyDictObject, ma_values));
    fact("set_length", offsetof(PySetObject, used));
    fact("set_mask", offsetof(PySetObject, mask));
    fact("set_table", offsetof(PySetObject, table));
    fact("cell_content", offsetof(PyCellObject, ob_ref));
    fact("bytearray_data", offsetof(PyByteArrayObject, ob_alloc) + sizeof(Py_ssize_t));
    fact("function_code", offsetof(PyFunctionObject, func_code));
    fact("function_closure", offsetof(PyFunctionObject, func_closure));
    fact("function_defaults", offsetof(PyFunctionObject, func_defaults));
    fact("function_keyword_defaults", offsetof(PyFunctionObject, func_kwdefaults));
    fact("set_entry_size", sizeof(setentry));
#if PY_MINOR_VERSION >= 12
    fact("integer_digits", offsetof(PyLongObject, long_value.ob_digit));
#else
    fact("integer_digits", offsetof(PyLongObject, ob_digit));
#endif
#if PY_MINOR_VERSION >= 11
    fact("keys_size", offsetof(PyDictKeysObject, dk_log2_size));
    fact("keys_index_size", offsetof(PyDictKeysObject, dk_log2_index_bytes));
    fact("keys_kind", offsetof(PyDictKeysObject, dk_kind));
    fact("entry_size_with_hash", sizeof(PyDictKeyEntry));
    fact("entry_size_without_hash", sizeof(PyDictUnicodeEntry));
    fact("flag_managed_dict", Py_TPFLAGS_MANAGED_DICT);
    fact("keys_entry_count", offsetof(PyDictKeysObject, dk_nentries));
    fact("keys_indices", offsetof(PyDictKeysObject, dk_indices));
    fact("values_items", offsetof(PyDictValues, values));
#endif
#if PY_MINOR_VERSION >= 12
    fact("flag_managed_weakref", Py_TPFLAGS_MANAGED_WEAKREF);
#endif
#if PY_MINOR_VERSION >= 13
    fact("flag_inline_values", Py_TPFLAGS_INLINE_VALUES);
#endif
}

static void state_variables(Fact fact) {
    fact("frame_object_caller", offsetof(PyFrameObject, f_back));
#if PY_MINOR_VERSION <= 10
    fact("code_variables", offsetof(PyCodeObject, co_varnames));
    fact("code_cell_variables", offsetof(PyCodeObject, co_cellvars));
    fact("code_free_variables", offsetof(PyCodeObject, co_freevars));
    fact("frame_globals", offsetof(PyFrameObject, f_globals));
    fact("frame_variables", offsetof(PyFrameObject, f_localsplus));
    fact("frame_locals", offsetof(PyFrameObject, f_locals));
    fact("generator_frame_object", offsetof(PyGenObject, gi_frame));
#else
    fact("frame_locals", offsetof(_PyInterpreterFrame, f_locals));
#if PY_MINOR_VERSION == 11
    fact("frame_function", offsetof(_PyInterpreterFrame, f_func));
#else
    fact("frame_function", offsetof(_PyInterpreterFrame, f_funcobj));
#endif
    fact("code_variables", offsetof(PyCodeObject, co_localsplusnames));
    fact("frame_globals", offsetof(_PyInterpreterFrame, f_globals));
    fact("frame_variables", offsetof(_PyInterpreterFrame, localsplus));
    fact("frame_object_frame", offsetof(PyFrameObject, f_frame));
    fact("generator_frame", offsetof(PyGenObject, gi_iframe));
    fact("generator_state", offsetof(PyGenObject, gi_frame_state));
    fact("generator_finished", FRAME_EXECUTING + 1);
#endif
}

void state_heap_facts(Fact fact) {
    state_objects(fact);
    state_variables(fact);
    fact("thread_previous", offsetof(PyThreadState, prev));
    fact("thread_next", offsetof(PyThreadState, next));
    fact("thread_interpreter", offsetof(PyThreadState, interp));
    fact("generation_size", sizeof(struct gc_generation));
    fact("generation_threshold", offsetof(struct gc_generation, threshold));
    fact("generation_count", offsetof(struct gc_generation, count));
#if PY_MINOR_VERSION >= 13
    fact("runtime_finalizing_offset", offsetof(_PyRuntimeState, debug_offsets.runtime_state.finalizing));
#else
    fact("runtime_finalizing", offsetof(_PyRuntimeState, _finalizing));
#endif
    fact("collector_header", sizeof(PyGC_Head));
    fact("collector_previous", offsetof(PyGC_Head, _gc_prev));
    const long first = offsetof(struct _gc_runtime_state, generations);
    fact("collector_enabled", (long)offsetof(struct _gc_runtime_state, enabled) - first);
#if PY_MINOR_VERSION >= 15
    fact("collector_statistics", offsetof(struct _gc_runtime_state, generation_stats) - first);
    fact("statistics_count", offsetof(struct gc_stats, old[1].items[0].collections));
    fact("statistics_stride", sizeof(struct gc_generation_stats));
#else
    fact("collector_statistics", offsetof(struct _gc_runtime_state, generation_stats[2].collections) - first);
#endif
}
