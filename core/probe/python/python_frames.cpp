#include "probe/python/python_frames.hpp"

#include <algorithm>
#include <utility>

#include "cpython/line_table.hpp"
#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/word_cache.hpp"

namespace memtide::probe {
namespace {

using cpython::Layout;
using Address = std::uintptr_t;

constinit WordCache<13, 20> lines;

Address pointer_at(Address object, cpython::Offset field) {
    return load<Address>(object + field);
}

bool is_plausible(Address pointer) {
    return pointer >= 4096 && pointer % 8 == 0 && pointer >> 56U == 0;
}

/// A str object's characters. Empty for the rare one that keeps them elsewhere.
struct Text {
    Address data = 0;
    std::size_t length = 0;
    std::size_t width = 1;

    Text(const Layout& layout, Address string) {
        const auto state = is_plausible(string) ? load<std::uint32_t>(string + cpython::string_state) : 0;
        if ((state & cpython::string_compact_bit) != 0) {
            data = string + ((state & cpython::string_ascii_bit) != 0 ? layout.ascii_data : layout.compact_data);
            length = std::min<std::size_t>(load<std::size_t>(string + cpython::object_length), 4096);
            width = (state & cpython::string_kind_mask) >> 2U;
        }
    }

    std::uint64_t mixed_into(std::uint64_t hash) const {
        return mix_bytes(hash, reinterpret_cast<const void*>(data), length * width);
    }

    std::size_t copy_to(std::span<char> out) const {
        std::size_t used = 0;
        for (std::size_t index = 0; index < length && used + 4 <= out.size(); ++index) {
            const Address at = data + index * width;
            const std::uint32_t code = width == 1   ? load<std::uint8_t>(at)
                                       : width == 2 ? load<std::uint16_t>(at)
                                                    : load<std::uint32_t>(at);
            // Python keeps the undecodable bytes of a file name as U+DC80 to U+DCFF.
            if (code < 0x80 || (code >= 0xDC80 && code <= 0xDCFF)) {
                out[used++] = static_cast<char>(code);
                continue;
            }
            const unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
            out[used++] = static_cast<char>(0xFF80U >> following | code >> (6 * following));
            for (unsigned left = following; left-- > 0;) {
                out[used++] = static_cast<char>(0x80U | (code >> (6 * left) & 0x3FU));
            }
        }
        return used;
    }
};

std::uint32_t line_of(const Layout& layout, const PythonFrame& frame, std::int64_t offset) {
    const Address table = pointer_at(frame.code, layout.code_line_table);
    if (!is_plausible(table)) {
        return 0;
    }
    const auto size = load<std::size_t>(table + cpython::object_length);
    const auto first_line = load<int>(frame.code + layout.code_first_line);
    const std::uint64_t hash =
        mix(mix(mix(frame.function, table), size << 32U | static_cast<std::uint32_t>(first_line)),
            static_cast<std::uint64_t>(offset));
    if (const auto cached = lines.find(hash)) {
        return static_cast<std::uint32_t>(*cached);
    }
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(table + cpython::bytes_data), size);
    const auto line =
        static_cast<std::uint32_t>(std::max(0, cpython::line_at(layout.line_table, bytes, first_line, offset)));
    lines.store(hash, line);
    return line;
}

PythonFrame name_frame(const Layout& layout, Address code, std::int64_t offset) {
    const Text name(layout, pointer_at(code, layout.code_name));
    const Text file(layout, pointer_at(code, layout.code_file));
    PythonFrame frame{.function = file.mixed_into(name.mixed_into(0)), .code = code};
    frame.line = line_of(layout, frame, offset);
    return frame;
}

PythonFrame recall_frame(const Layout& layout, Address code, std::int64_t offset, FrameMemo& memo) {
    FrameMemo::Entry& entry = memo.entries[mix(0, code + static_cast<Address>(offset)) % std::size(memo.entries)];
    if (entry.code != code || entry.offset != offset || memo.walk - entry.walk > 1) {
        const PythonFrame frame = name_frame(layout, code, offset);
        entry = {code, offset, frame.function, frame.line};
    }
    entry.walk = memo.walk;
    return {.function = entry.function, .code = code, .line = entry.line};
}

/// False for a frame whose executable is not code, or that is still being set up.
bool describe(const Interpreter& python, Address frame, FrameMemo* memo, PythonFrame& result) {
    const Layout& layout = python.layout;
    const Address code = pointer_at(frame, layout.frame_code) & ~cpython::reference_tag_bits;
    if (!is_plausible(code) || pointer_at(code, cpython::object_type) != python.code_type) {
        return false;
    }
    std::int64_t offset = 0;
    if (layout.instruction_size != 0) {
        offset = std::int64_t{load<int>(frame + layout.frame_instruction)} * layout.instruction_size;
    } else {
        offset =
            static_cast<std::int64_t>(pointer_at(frame, layout.frame_instruction) - (code + layout.code_instructions));
        if (load<char>(frame + layout.frame_owner) != cpython::owned_by_generator &&
            offset < 2 * std::int64_t{load<int>(code + layout.code_first_traceable)}) {
            return false;
        }
    }
    result = memo != nullptr ? recall_frame(layout, code, offset, *memo) : name_frame(layout, code, offset);
    return true;
}

/// With the structure in the C frame that runs it, where the version has one.
std::pair<Address, Address> innermost_frame(const Interpreter& python, const void* thread_state) {
    const Layout& layout = python.layout;
    const Address thread = address_of(thread_state);
    Address cframe = layout.thread_cframe == cpython::absent ? 0 : pointer_at(thread, layout.thread_cframe);
    // The thread's state may have been freed since the caller looked, and then that was no pointer.
    cframe = python.is_finalizing() == 0 ? cframe : 0;
    return {layout.thread_frame != cpython::absent ? pointer_at(thread, layout.thread_frame)
            : is_plausible(cframe)                 ? pointer_at(cframe, layout.cframe_frame)
                                                   : 0,
            cframe};
}

}  // namespace

std::uint64_t fingerprint_python_frames(const Interpreter& python, const void* thread_state) {
    constexpr int most_frames = 512;
    const Layout& layout = python.layout;
    std::uint64_t hash = 0;
    Address frame = innermost_frame(python, thread_state).first;
    for (int depth = 0; depth < most_frames && is_plausible(frame) && python.is_finalizing() == 0;
         ++depth, frame = pointer_at(frame, layout.frame_previous)) {
        if (layout.anchoring != cpython::Anchoring::Shims ||
            load<char>(frame + layout.frame_owner) < cpython::first_shim_owner) {
            const Address instruction = layout.instruction_size != 0
                                            ? load<std::uint32_t>(frame + layout.frame_instruction)
                                            : pointer_at(frame, layout.frame_instruction);
            hash = mix(hash + pointer_at(frame, layout.frame_code), instruction);
        }
    }
    return hash;
}

std::span<PythonFrame> read_python_frames(const Interpreter& python, const void* thread_state, FrameMemo* memo,
                                          std::span<PythonFrame> frames) {
    const Layout& layout = python.layout;
    auto [frame, cframe] = innermost_frame(python, thread_state);
    std::size_t count = 0;
    std::size_t anchored = 0;
    if (memo != nullptr) {
        // Skipping a number voids what another thread has left.
        memo->walk += std::exchange(memo->thread, thread_id()) == thread_id() ? 1 : 2;
    }
    const auto anchor_at = [&](Address anchor) {
        for (; anchored < count; ++anchored) {
            frames[anchored].anchor = anchor;
        }
    };
    // Finalisation frees the frames of daemon threads that are still running native code.
    for (std::size_t steps = 4 * frames.size();
         steps > 0 && count < frames.size() && is_plausible(frame) && python.is_finalizing() == 0;
         --steps, frame = pointer_at(frame, layout.frame_previous)) {
        if (layout.anchoring == cpython::Anchoring::Shims &&
            load<char>(frame + layout.frame_owner) >= cpython::first_shim_owner) {
            anchor_at(frame);
            continue;
        }
        count += describe(python, frame, memo, frames[count]) ? 1 : 0;
        const bool entered_from_c =
            layout.frame_is_entry == cpython::absent || load<char>(frame + layout.frame_is_entry) != 0;
        if (layout.anchoring == cpython::Anchoring::CFrames && entered_from_c && is_plausible(cframe)) {
            anchor_at(cframe);
            cframe = pointer_at(cframe, layout.cframe_previous);
        }
    }
    return frames.first(count);
}

std::size_t copy_function_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text) {
    return Text(python.layout, pointer_at(frame.code, python.layout.code_name)).copy_to(text);
}

std::size_t copy_file_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text) {
    return Text(python.layout, pointer_at(frame.code, python.layout.code_file)).copy_to(text);
}

}  // namespace memtide::probe
