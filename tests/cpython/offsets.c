// In C, because CPython's internal headers are not C++.

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#include <pycore_stackref.h>
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif
#include <stddef.h>

typedef void (*Fact)(const char* name, long value);

const int python_minor = PY_MINOR_VERSION;

static void state_frames(Fact fact) {
#if PY_MINOR_VERSION <= 10
    fact("thread_frame", offsetof(PyThreadState, frame));
    fact("frame_previous", offsetof(PyFrameObject, f_back));
    fact("frame_code", offsetof(PyFrameObject, f_code));
    fact("frame_instruction", offsetof(PyFrameObject, f_lasti));
#else
    fact("frame_previous", offsetof(_PyInterpreterFrame, previous));
    fact("frame_owner", offsetof(_PyInterpreterFrame, owner));
    fact("owned_by_generator", FRAME_OWNED_BY_GENERATOR);
#endif
#if PY_MINOR_VERSION >= 10 && PY_MINOR_VERSION <= 12
    fact("thread_cframe", offsetof(PyThreadState, cframe));
#endif
#if PY_MINOR_VERSION == 10
    fact("cframe_previous", offsetof(CFrame, previous));
#elif PY_MINOR_VERSION == 11
    fact("cframe_previous", offsetof(_PyCFrame, previous));
    fact("frame_is_entry", offsetof(_PyInterpreterFrame, is_entry));
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    fact("cframe_frame", offsetof(_PyCFrame, current_frame));
    fact("frame_code", offsetof(_PyInterpreterFrame, f_code));
    fact("frame_instruction", offsetof(_PyInterpreterFrame, prev_instr));
#elif PY_MINOR_VERSION >= 13
    fact("thread_frame", offsetof(PyThreadState, current_frame));
    fact("frame_code", offsetof(_PyInterpreterFrame, f_executable));
    fact("frame_instruction", offsetof(_PyInterpreterFrame, instr_ptr));
#endif
#if PY_MINOR_VERSION >= 14
    fact("first_shim_owner", FRAME_OWNED_BY_INTERPRETER);
    fact("reference_tag_bits", Py_TAG_BITS | Py_INT_TAG);
#elif PY_MINOR_VERSION >= 12
    fact("first_shim_owner", FRAME_OWNED_BY_CSTACK);
#endif
}

static void state_code(Fact fact) {
    fact("code_file", offsetof(PyCodeObject, co_filename));
    fact("code_first_line", offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION == 9
    fact("code_line_table", offsetof(PyCodeObject, co_lnotab));
#else
    fact("code_line_table", offsetof(PyCodeObject, co_linetable));
#endif
#if PY_MINOR_VERSION <= 10
    fact("code_name", offsetof(PyCodeObject, co_name));
#else
    fact("code_name", offsetof(PyCodeObject, co_qualname));
    fact("code_instructions", offsetof(PyCodeObject, co_code_adaptive));
    fact("code_first_traceable", offsetof(PyCodeObject, _co_firsttraceable));
#endif
}

static long state_bits(PyASCIIObject string) {
    unsigned bits = 0;
    memcpy(&bits, &string.state, sizeof bits);
    return bits;
}

void state_facts(Fact fact) {
    state_frames(fact);
    state_code(fact);
    fact("ascii_data", sizeof(PyASCIIObject));
    fact("compact_data", sizeof(PyCompactUnicodeObject));
    fact("object_type", offsetof(PyObject, ob_type));
    fact("object_length", offsetof(PyVarObject, ob_size));
    fact("object_length", offsetof(PyASCIIObject, length));
    fact("bytes_data", offsetof(PyBytesObject, ob_sval));
    fact("string_state", offsetof(PyASCIIObject, state));
    fact("string_kind_mask", state_bits((PyASCIIObject){.state.kind = 7}));
    fact("string_compact_bit", state_bits((PyASCIIObject){.state.compact = 1}));
    fact("string_ascii_bit", state_bits((PyASCIIObject){.state.ascii = 1}));
    fact("allocator_size", sizeof(PyMemAllocatorEx));
    fact("allocator_realloc", offsetof(PyMemAllocatorEx, realloc));
    fact("arena_allocator_size", sizeof(PyObjectArenaAllocator));
    fact("mem_domain", PYMEM_DOMAIN_MEM);
    fact("object_domain", PYMEM_DOMAIN_OBJ);
}
