#include "record/masked_messages.hpp"

#include "secrets/masking.hpp"

namespace memtide::record {

void mask_secrets(Message& message) {
    const auto mask = [](std::string& text) { text = secrets::mask_text(text); };
    if (auto* image = std::get_if<Image>(&message)) {
        image->command = secrets::mask_command(image->command);
        mask(image->name);
    } else if (auto* mark = std::get_if<Mark>(&message)) {
        mask(mark->label);
    } else if (auto* line = std::get_if<PrintedLine>(&message)) {
        mask(line->text);
    } else if (auto* holder = std::get_if<Holder>(&message)) {
        holder->expression = secrets::mask_keys(holder->expression);
    } else if (auto* snapshot = std::get_if<VariableSnapshot>(&message)) {
        for (Variable& variable : snapshot->variables) {
            variable.expression = secrets::mask_keys(variable.expression);
            variable.copy_of = secrets::mask_keys(variable.copy_of);
        }
    } else if (auto* segment = std::get_if<Segment>(&message)) {
        mask(segment->name);
    } else if (auto* listing = std::get_if<Listing>(&message)) {
        for (ListingEntry& entry : listing->entries) {
            mask(entry.name);
        }
    }
}

RunInfo with_secrets_masked(RunInfo run) {
    run.command = secrets::mask_command(run.command);
    run.allocator_settings = secrets::mask_text(run.allocator_settings);
    return run;
}

}  // namespace memtide::record
