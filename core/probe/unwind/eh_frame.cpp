#include "probe/unwind/eh_frame.hpp"

#include <algorithm>
#include <span>

#include "probe/bits.hpp"

// The format is in the DWARF standard, section 6.4, and the Linux Standard Base's "Exception Frames".

namespace memtide::probe {
namespace {

constexpr std::uint64_t frame_pointer = 6;
constexpr std::uint64_t stack_pointer = 7;
constexpr std::uint64_t return_address = 16;

/// Reads zeros once it is past its end.
struct Cursor {
    std::uintptr_t next;
    std::uintptr_t end;

    template <class Value>
    Value take() {
        next += sizeof(Value);
        return next <= end ? load<Value>(next - sizeof(Value)) : Value{};
    }

    std::uint64_t leb128(bool is_signed) {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 63;) {
            const auto byte = take<std::uint8_t>();
            value |= std::uint64_t{byte & 0x7FU} << shift;
            shift += 7;
            if (byte < 0x80) {
                return is_signed && (byte & 0x40U) != 0 ? value | ~std::uint64_t{0} << shift : value;
            }
        }
        return value;
    }
    std::uint64_t uleb() { return leb128(false); }
    std::int64_t sleb() { return static_cast<std::int64_t>(leb128(true)); }

    /// A pointer's bits, without applying its base.
    std::uint64_t encoded(std::uint8_t encoding) {
        switch (encoding & 0x07U) {
            case 1:
                return uleb();
            case 2:
                return take<std::uint16_t>();
            case 3:
                return take<std::uint32_t>();
            default:
                return take<std::uint64_t>();
        }
    }

    Cursor block() {
        const std::uint64_t length = uleb();
        const Cursor inside{next, std::min(next + length, end)};
        next += length;
        return inside;
    }
};

/// The body of a CIE or an FDE.
Cursor entry_at(std::uintptr_t address) {
    const auto length = load<std::uint32_t>(address);
    return {address + 4, address + 4 + (length == 0xFFFFFFFF ? 0 : length)};
}

struct CommonInformation {
    std::uint64_t code_factor = 0;
    std::int64_t data_factor = 0;
    std::uint8_t pointer_encoding = 0;
    bool augmented = false;
    bool signal_frame = false;
    Cursor program{};
};

CommonInformation parse_common(Cursor cursor) {
    CommonInformation common;
    cursor.next += 4;
    const auto version = cursor.take<std::uint8_t>();
    Cursor letters = cursor;
    while (cursor.take<char>() != '\0') {
    }
    common.code_factor = cursor.uleb();
    common.data_factor = cursor.sleb();
    version == 1 ? cursor.take<std::uint8_t>() : cursor.uleb();
    common.augmented = letters.take<char>() == 'z';
    Cursor data = common.augmented ? cursor.block() : Cursor{};
    for (char letter = letters.take<char>(); common.augmented && letter != '\0'; letter = letters.take<char>()) {
        if (letter == 'R') {
            common.pointer_encoding = data.take<std::uint8_t>();
        } else if (letter == 'P') {
            data.encoded(data.take<std::uint8_t>());
        } else if (letter == 'L') {
            ++data.next;
        }
        common.signal_frame |= letter == 'S';
    }
    common.program = cursor;
    return common;
}

/// One row of the table, for the only registers that matter here.
struct Row {
    enum class Saved { InPlace, AtOffset, AtFramePointer, Unknown };
    struct Register {
        Saved saved = Saved::InPlace;
        std::int64_t offset = 0;
    };
    static constexpr std::uint64_t realigned = 1000;
    static constexpr std::uint64_t unknown = 1001;

    std::uint64_t base = unknown;
    std::int64_t offset = 0;
    Register frame;
    Register link;
};

class Machine {
public:
    Machine(const CommonInformation& common, std::uintptr_t distance) : common_(common), distance_(distance) {
        run(common.program);
        initial_ = row_;
    }

    const Row& run(Cursor program) {
        while (program.next < program.end && location_ <= distance_ && !failed_) {
            step(program);
        }
        row_.base = failed_ ? Row::unknown : row_.base;
        return row_;
    }

private:
    void step(Cursor& program) {
        const auto opcode = program.take<std::uint8_t>();
        const std::uint64_t operand = opcode & 0x3FU;
        switch (opcode >> 6U) {
            case 1:
                return advance(operand);
            case 2:
                return save_at(operand, static_cast<std::int64_t>(program.uleb()));
            case 3:
                return restore(operand);
            default:
                return opcode >= 0x0C && opcode <= 0x13 && opcode != 0x10 && opcode != 0x11
                           ? define_cfa(opcode, program)
                           : extended(opcode, program);
        }
    }

    void extended(std::uint8_t opcode, Cursor& program) {
        switch (opcode) {
            case 0x00:  // nop
                return;
            case 0x02:  // advance_loc1
                return advance(program.take<std::uint8_t>());
            case 0x03:  // advance_loc2
                return advance(program.take<std::uint16_t>());
            case 0x04:  // advance_loc4
                return advance(program.take<std::uint32_t>());
            case 0x0A:  // remember_state
                failed_ = depth_ == std::size(remembered_);
                remembered_[failed_ ? 0 : depth_++] = row_;
                return;
            case 0x0B:  // restore_state
                failed_ = depth_ == 0;
                row_ = remembered_[failed_ ? 0 : --depth_];
                return;
            case 0x2E:  // GNU_args_size
                program.uleb();
                return;
            default:
                return define_register(opcode, program.uleb(), program);
        }
    }

    void define_register(std::uint8_t opcode, std::uint64_t number, Cursor& program) {
        switch (opcode) {
            case 0x05:  // offset_extended
                return save_at(number, static_cast<std::int64_t>(program.uleb()));
            case 0x11:  // offset_extended_sf
                return save_at(number, program.sleb());
            case 0x06:  // restore_extended
                return restore(number);
            case 0x07:  // undefined
                return set(number, {Row::Saved::Unknown});
            case 0x08:  // same_value
                return set(number, {});
            case 0x09:  // register
            case 0x14:  // val_offset
            case 0x15:  // val_offset_sf
                program.uleb();
                return set(number, {Row::Saved::Unknown});
            case 0x10:    // expression
            case 0x16: {  // val_expression
                Cursor expression = program.block();
                const bool at_frame = opcode == 0x10 && expression.take<std::uint8_t>() == breg_frame_pointer &&
                                      expression.sleb() == 0 && expression.next == expression.end;
                return set(number, {at_frame ? Row::Saved::AtFramePointer : Row::Saved::Unknown});
            }
            default:
                failed_ = true;
        }
    }

    void define_cfa(std::uint8_t opcode, Cursor& program) {
        if (opcode == 0x0F) {  // def_cfa_expression
            constexpr std::uint8_t dereference = 0x06;
            Cursor expression = program.block();
            const bool from_frame = expression.take<std::uint8_t>() == breg_frame_pointer;
            row_.offset = expression.sleb();
            const bool loads = expression.take<std::uint8_t>() == dereference && expression.next == expression.end;
            row_.base = from_frame && loads ? Row::realigned : Row::unknown;
            return;
        }
        if (opcode == 0x0C || opcode == 0x0D || opcode == 0x12) {  // def_cfa, def_cfa_register, def_cfa_sf
            row_.base = program.uleb();
        }
        if (opcode == 0x0C || opcode == 0x0E) {  // def_cfa, def_cfa_offset
            row_.offset = static_cast<std::int64_t>(program.uleb());
        } else if (opcode != 0x0D) {  // def_cfa_sf, def_cfa_offset_sf
            row_.offset = program.sleb() * common_.data_factor;
        }
    }

    void advance(std::uint64_t delta) { location_ += delta * common_.code_factor; }
    void save_at(std::uint64_t number, std::int64_t factored) {
        set(number, {Row::Saved::AtOffset, factored * common_.data_factor});
    }
    void restore(std::uint64_t number) { set(number, number == frame_pointer ? initial_.frame : initial_.link); }
    void set(std::uint64_t number, Row::Register rule) {
        if (number == frame_pointer) {
            row_.frame = rule;
        } else if (number == return_address) {
            row_.link = rule;
        }
    }

    static constexpr std::uint8_t breg_frame_pointer = 0x70 + frame_pointer;

    const CommonInformation& common_;
    std::uintptr_t distance_;
    std::uintptr_t location_ = 0;
    Row row_;
    Row initial_;
    Row remembered_[4];
    std::size_t depth_ = 0;
    bool failed_ = false;
};

UnwindRule compact(const Row& row) {
    const bool realigned = row.base == Row::realigned;
    const auto offset = static_cast<std::uint64_t>(realigned ? -row.offset : row.offset);
    const auto saved = static_cast<std::uint64_t>(row.frame.saved == Row::Saved::AtOffset ? -row.frame.offset : 0);
    UnwindRule rule;
    rule.offset = offset / 8;
    rule.saved_frame_pointer = saved / 8;
    const bool fits = rule.offset * 8ULL == offset && rule.saved_frame_pointer * 8ULL == saved;
    const bool usual_link = row.link.saved == Row::Saved::AtOffset && row.link.offset == -8;
    if (!fits || !usual_link || row.frame.saved == Row::Saved::Unknown ||
        realigned != (row.frame.saved == Row::Saved::AtFramePointer)) {
        return {};
    }
    rule.kind = realigned                   ? UnwindRule::Realigned
                : row.base == stack_pointer ? UnwindRule::FromStackPointer
                : row.base == frame_pointer ? UnwindRule::FromFramePointer
                                            : UnwindRule::Stop;
    return rule;
}

struct IndexEntry {
    std::int32_t function;
    std::int32_t description;
};

/// The sorted table of .eh_frame_hdr, in the one encoding that linkers write.
std::span<const IndexEntry> index_of(std::uintptr_t header) {
    constexpr std::uint32_t usual_encodings = 0x3B031B01;
    if (header == 0 || load<std::uint32_t>(header) != usual_encodings) {
        return {};
    }
    return {reinterpret_cast<const IndexEntry*>(header + 12), load<std::uint32_t>(header + 8)};
}

}  // namespace

UnwindRule find_unwind_rule(std::uintptr_t header, std::uintptr_t instruction) {
    const auto index = index_of(header);
    const auto wanted = static_cast<std::int64_t>(instruction - header);
    const auto after =
        std::ranges::upper_bound(index, wanted, {}, [](IndexEntry entry) { return std::int64_t{entry.function}; });
    if (after == index.begin()) {
        return {};
    }
    const IndexEntry entry = *std::prev(after);
    const auto distance = static_cast<std::uintptr_t>(wanted - entry.function);

    Cursor description = entry_at(header + static_cast<std::uintptr_t>(std::int64_t{entry.description}));
    const std::uintptr_t link_position = description.next;
    const auto link = description.take<std::uint32_t>();
    if (link == 0) {
        return {};
    }
    const CommonInformation common = parse_common(entry_at(link_position - link));
    description.encoded(common.pointer_encoding);
    if (distance >= description.encoded(common.pointer_encoding)) {
        return {};
    }
    if (common.signal_frame) {
        return {.kind = UnwindRule::Signal};
    }
    if (common.augmented) {
        description.block();
    }
    return compact(Machine(common, distance).run(description));
}

}  // namespace memtide::probe
