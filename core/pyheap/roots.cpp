#include "pyheap/roots.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "model/text.hpp"

namespace memtide::pyheap {

Roots::Roots(Objects& objects, const Interpreter& interpreter, RootCache& cache)
    : objects_(objects), interpreter_(interpreter), cache_(cache) {
    std::map<std::uint64_t, std::uint64_t> turns;
    bool main_thread = true;
    for (const std::vector<Address>& frames : frames_by_thread(objects, interpreter)) {
        int users_frames = 0;
        for (const Address& frame : frames) {
            const Address code = code_of_frame(objects, frame);
            const std::string file = file_of(code);
            const bool users = is_users(file);
            if (users) {
                cache_.users_files.insert(file);
            }
            importing_ = main_thread ? !users && (importing_ || file.starts_with("<frozen importlib")) : importing_;
            const std::string function = function_name_of({.code = code});
            const std::uint64_t name = boost::hash_value(std::pair(file, function));
            // An outer frame lasts longer, so its name for a thing is the better one.
            frames_.push_back({objects.heap.word(frame + objects.heap_layout.frame_globals), code, frame,
                               name + turns[name]++, users ? std::min(users_frames, 3) : Root::library_distance});
            frames_.back().brevity =
                users ? 0 : std::max(0, 4 - static_cast<int>(frames.data() + frames.size() - &frame));
            frame_by_key_[frames_.back().key()] = frames_.back();
            users_frames += users && function != "<module>" ? 1 : 0;
        }
        main_thread = false;
    }
}

bool Roots::is_users(const std::string& file) const {
    const Origin origin = cache_.origins.classify({.file = file, .language = Language::Python});
    return origin == Origin::User || origin == Origin::Generated;
}

std::string Roots::file_of(Address code) const {
    return objects_.text_of(objects_.heap.word(code + objects_.layout.code_file), 1000);
}

std::optional<Root> Roots::users_root_of(Address frame) const {
    const Address code = code_of_frame(objects_, frame);
    const std::string file = file_of(code);
    if (file.empty() || !is_users(file)) {
        return std::nullopt;
    }
    return Root{objects_.heap.word(frame + objects_.heap_layout.frame_globals), code, frame};
}

Address Roots::globals_of(Address module) const {
    const Type* type = objects_.type_of(module);
    return type != nullptr && type->kind == Kind::Module ? objects_.heap.word(module + type->dict_offset) : 0;
}

Root Roots::root_of_module(Address name, Address module) const {
    const Address globals = globals_of(module);
    const std::string file =
        objects_.text_of(find_by_name(objects_, start_of_namespace(objects_, globals), "__file__"), 1000);
    if (is_users(file)) {
        cache_.users_files.insert(file);
    }
    return {.globals = globals,
            .distance = objects_.text_of(name) == "__main__" ? 0
                        : is_users(file)                     ? 1
                                                             : Root::library_distance};
}

std::vector<Root> Roots::modules() const {
    std::vector<Root> roots;
    std::set<Address> seen{0};
    const auto known = std::exchange(cache_.modules, {});
    for (const auto& [name, module] : namespace_of(objects_, interpreter_.modules)) {
        const auto before = known.find({name.value, module});
        const Root root = before != known.end() ? before->second : root_of_module(name.value, module);
        if (before == known.end() && root.is_users() && root.globals != 0) {
            cache_.users_modules.insert(objects_.text_of(name.value));
        }
        if (seen.insert(root.globals).second) {
            roots.push_back(cache_.modules[{name.value, module}] = root);
        }
    }
    // Code that is run by exec or runpy has globals of no module.
    for (const Root& frame : frames_) {
        if (frame.is_users() && seen.insert(frame.globals).second) {
            roots.push_back({.globals = frame.globals});
        }
    }
    std::ranges::stable_sort(roots, {}, &Root::distance);
    return roots;
}

std::optional<Root> Roots::find_again(const Root& root) const {
    const auto running = frame_by_key_.find(root.key());
    return root.code == 0 ? root : running != frame_by_key_.end() ? std::optional(running->second) : std::nullopt;
}

References Roots::references_of(const Root& root) const {
    if (root.code == 0) {
        return namespace_of(objects_, root.globals);
    }
    const auto running = find_again(root);
    // Another function's frame may have taken its place since it was found.
    return running && code_of_frame(objects_, running->frame) == running->code ? variables_of(objects_, running->frame)
                                                                               : References{};
}

bool Roots::is_users_class(Address type) const {
    const References attributes = start_of_namespace(objects_, objects_.heap.word(type + cpython::type_dict));
    return cache_.users_modules.contains(objects_.text_of(find_by_name(objects_, attributes, "__module__")));
}

std::string Roots::module_name_of(const Root& root) const {
    const References globals = namespace_of(objects_, root.globals);
    const std::string name = objects_.text_of(find_by_name(objects_, globals, "__name__"));
    Address file_name = find_by_name(objects_, globals, "__file__");
    // A script loses __file__ at its last line, while its threads and exit handlers go on.
    const Address loader = find_by_name(objects_, globals, "__loader__");
    if (const Type* type = file_name == 0 ? objects_.type_of(loader) : nullptr) {
        file_name = find_by_name(objects_, attributes_of(objects_, loader, *type), "path");
    }
    const std::string file = objects_.text_of(file_name, 1000);
    if ((name == "__main__" || name == "__mp_main__") && file.ends_with(".py")) {
        return std::string(base_name(std::string_view(file).substr(0, file.size() - 3)));
    }
    return name.empty() ? "__main__" : name;
}

std::string Roots::function_name_of(const Root& root) const {
    return root.code != 0 ? objects_.text_of(objects_.heap.word(root.code + objects_.layout.code_name)) : "";
}

Address Roots::global(std::string_view module, std::string_view name) const {
    const Address globals = globals_of(find_by_name(objects_, namespace_of(objects_, interpreter_.modules), module));
    return find_by_name(objects_, namespace_of(objects_, globals), name);
}

}  // namespace memtide::pyheap
