#include "probe/python/interpreter.hpp"

#include "probe/bits.hpp"
#include "probe/channel.hpp"

namespace memtide::probe {
namespace {

using Support = wire::Interpreter::Support;

constinit Interpreter interpreter{};
constinit std::atomic<bool> claimed{false};
constinit std::atomic<bool> ready{false};

std::uint32_t read_version(const link_map& module) {
    if (const Symbol version = find_symbol(module, "Py_Version")) {
        return static_cast<std::uint32_t>(load<unsigned long>(version.address));
    }
    // Before 3.11 there is only the text, which starts like "3.9.23 ". Making it needs no initialised interpreter.
    const char* (*get_version)() = nullptr;
    find_symbol(module, "Py_GetVersion").assign_to(get_version);
    const char* text = get_version != nullptr ? get_version() : "";
    std::uint32_t version = 0;
    for (int part = 0; part < 3; ++part) {
        std::uint32_t number = 0;
        for (; *text >= '0' && *text <= '9'; ++text) {
            number = number * 10 + static_cast<std::uint32_t>(*text - '0');
        }
        version = version << 8U | (number & 0xFFU);
        text += *text == '.' ? 1 : 0;
    }
    return version << 8U | (*text == 'a' || *text == 'b' ? 0xA0U : 0xF0U);
}

Support support_for(const link_map& module, std::uint32_t version) {
    if (find_symbol(module, "_Py_DecRefShared")) {
        return Support::FreeThreaded;
    }
    // Layouts still move in alphas and betas. Up to 3.12, a build that traces references has a longer object header.
    const auto minor = static_cast<int>(version >> 16U & 0xFFU);
    const bool known = version >> 24U == 3 && minor >= cpython::oldest_minor && minor <= cpython::newest_minor &&
                       (version & 0xF0U) >= 0xC0 && (minor >= 13 || !find_symbol(module, "_Py_ForgetReference"));
    return known ? Support::Full : Support::UnknownVersion;
}

bool find_functions(const link_map& module) {
    bool complete = true;
    const auto find = [&](auto& function, const char* name, const char* older_name = nullptr) {
        const Symbol symbol = find_symbol(module, name);
        (symbol || older_name == nullptr ? symbol : find_symbol(module, older_name)).assign_to(function);
        complete = complete && function != nullptr;
    };
    find(interpreter.own_thread_state, "PyGILState_GetThisThreadState");
    find(interpreter.running_thread_state, "PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
    find(interpreter.interpreter_of, "PyThreadState_GetInterpreter");
    find(interpreter.main_interpreter, "PyInterpreterState_Main");
    find(interpreter.newest_interpreter, "PyInterpreterState_Head");
    find(interpreter.is_finalizing, "Py_IsFinalizing", "_Py_IsFinalizing");
    find(interpreter.get_allocator, "PyMem_GetAllocator");
    find(interpreter.set_allocator, "PyMem_SetAllocator");
    find(interpreter.get_arena_allocator, "PyObject_GetArenaAllocator");
    find(interpreter.set_arena_allocator, "PyObject_SetArenaAllocator");
    // An embedding executable may hold the one true copy of the library's data.
    const Symbol copied_type = find_symbol(first_module(), "PyCode_Type");
    interpreter.code_type = (copied_type ? copied_type : find_symbol(module, "PyCode_Type")).address;
    return complete && interpreter.code_type != 0;
}

}  // namespace

bool consider_for_interpreter(const Module& module, bool at_start) {
    const Symbol eval_loop = find_symbol(*module.map, "_PyEval_EvalFrameDefault");
    if (!eval_loop || claimed.exchange(true)) {
        return static_cast<bool>(eval_loop);
    }
    const std::uint32_t version = read_version(*module.map);
    Support support = support_for(*module.map, version);
    if (support == Support::Full && !find_functions(*module.map)) {
        support = Support::UnknownVersion;
    }
    interpreter.identity = {version, support};
    interpreter.layout = cpython::layout_of(static_cast<int>(version >> 16U & 0xFFU));
    interpreter.module_key = module.key();
    interpreter.load_bias = module.map->l_addr;
    interpreter.in_executable = module.is_executable();
    interpreter.loaded_at_start = at_start;
    interpreter.eval_loop = eval_loop;
    ready.store(true, std::memory_order_release);
    announce_interpreter();
    return true;
}

const Interpreter* supported_interpreter() {
    return ready.load(std::memory_order_acquire) && interpreter.identity.support == Support::Full ? &interpreter
                                                                                                  : nullptr;
}

void announce_interpreter() {
    if (wire::Ring* ring = active_ring(); ring != nullptr && ready.load(std::memory_order_acquire)) {
        send(*ring, interpreter.identity);
    }
}

}  // namespace memtide::probe
