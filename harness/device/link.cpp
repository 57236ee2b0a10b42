// OpenCL cannot call from one program into another. So a dynamic link builds the importer again,
// with a copy of each provider's code in which the provider's variables keep their addresses.
#include "module.h"

#include <algorithm>
#include <utility>

namespace device {
namespace {

// What OpenCL's compiler supplies.
bool isBuiltIn(const std::string &symbol) {
    return symbol.find("__spirv_") != symbol.npos || symbol.starts_with("llvm.");
}

const spirv::Variable *findVariable(const Module &module, const std::string &name) {
    for (const auto &unit : module.units)
        if (const auto found = unit.globals.find(name); found != unit.globals.end())
            return &found->second;
    return nullptr;
}

bool provides(const Module &module, const std::string &symbol) {
    return (findVariable(module, symbol) ? module.exportsVariables : module.exportsFunctions) &&
           std::ranges::any_of(module.units, [&](auto &u) { return u.exports.contains(symbol); });
}

class Link {
public:
    Link(const Module &root, const std::vector<Module *> &candidates)
        : root(root), candidates(candidates) {
        resolve(root);
    }

    std::vector<spirv::Unit> units() {
        std::vector<spirv::Unit> all;
        for (const auto &unit : root.units)
            all.push_back(spirv::withAddresses(unit, importedVariables(unit)));
        for (auto &[module, symbols] : needed) {
            for (const auto &unit : module->units) // Calls between its own units.
                for (const auto &[symbol, id] : unit.imports)
                    symbols.insert(symbol);
            for (const auto &unit : module->units)
                all.push_back(spirv::asLibrary(
                    spirv::withAddresses(unit, allVariables(*module, unit)), symbols));
        }
        return all;
    }

    std::map<std::string, const Module *> providers;
    std::vector<std::shared_ptr<Program>> borrowings;
    std::string missing;

private:
    // The first module that has a symbol wins.
    void resolve(const Module &importer) {
        for (const std::string &symbol : importer.imports) {
            const auto found = std::ranges::find_if(
                candidates, [&](const Module *module) { return provides(*module, symbol); });
            const auto earlier = importer.providers.find(symbol);
            const Module *provider = earlier != importer.providers.end() ? earlier->second.get()
                                     : found != candidates.end()         ? *found
                                                                         : nullptr;
            // A reserved name may be the compiler's to supply; if not, the build will say so.
            if (!provider && &importer == &root && !symbol.starts_with("__"))
                missing += "unresolved symbol " + symbol + "\n";
            if (!provider || !providers.emplace(symbol, provider).second || provider == &root)
                continue;
            const bool isNew = !needed.contains(provider);
            needed[provider].insert(symbol);
            if (isNew)
                resolve(*provider);
        }
    }

    const void *addressOf(const Module &owner, const std::string &name) {
        void *address = owner.program ? owner.program->global(name) : nullptr;
        if (address)
            borrowings.push_back(owner.program);
        return address;
    }

    std::map<uint32_t, const void *> importedVariables(const spirv::Unit &unit) {
        std::map<uint32_t, const void *> addresses;
        for (const auto &[symbol, id] : unit.imports) {
            const auto provider = providers.find(symbol);
            if (provider == providers.end() || provider->second == &root)
                continue;
            const auto *variable = findVariable(*provider->second, symbol);
            if (variable && variable->writable)
                addresses[id] = requireAddress(*provider->second, symbol);
        }
        return addresses;
    }

    std::map<uint32_t, const void *> allVariables(const Module &module, const spirv::Unit &unit) {
        auto addresses = importedVariables(unit);
        for (const auto &[symbol, id] : unit.imports) // From another of the module's units.
            if (const auto *variable = findVariable(module, symbol); variable && variable->writable)
                addresses[id] = requireAddress(module, symbol);
        for (const auto &[name, variable] : unit.globals)
            if (variable.writable && !addresses[variable.id])
                addresses[variable.id] = addressOf(module, name);
        for (const auto &[name, variable] : unit.globals)
            if (variable.writable && !addresses[variable.id])
                requireAddress(module, name);
        return addresses;
    }

    const void *requireAddress(const Module &owner, const std::string &name) {
        if (const void *address = addressOf(owner, name))
            return address;
        throw BuildError("the software device cannot share the variable " + name +
                         ": it is private to its module, or that module is not linked yet");
    }

    const Module &root;
    const std::vector<Module *> &candidates;
    std::map<const Module *, std::set<std::string>> needed;
};

void link(Module &module, const std::vector<Module *> &candidates) {
    Link link(module, candidates);
    if (!link.missing.empty())
        throw BuildError(link.missing + "A module exports its functions only if it was built with "
                                        "-library-compilation, and its variables only with "
                                        "-ze-take-global-address.");
    module.program = Program::link(link.units());
    module.program->borrowings = link.borrowings;
    for (const auto &[symbol, provider] : link.providers)
        if (module.imports.contains(symbol))
            module.providers[symbol] = provider->shared_from_this();
}

} // namespace

std::set<std::string> unresolvedImports(const std::vector<spirv::Unit> &units) {
    std::set<std::string> defined, strong, imports;
    for (const auto &unit : units)
        for (const auto &[symbol, id] : unit.exports) {
            defined.insert(symbol);
            if (!unit.weakExports.contains(symbol) && !strong.insert(symbol).second)
                throw BuildError("the symbol " + symbol + " is defined more than once");
        }
    for (const auto &unit : units)
        for (const auto &[symbol, id] : unit.imports)
            if (!defined.contains(symbol) && !isBuiltIn(symbol))
                imports.insert(symbol);
    return imports;
}

void linkDynamically(const std::vector<Module *> &modules) {
    // A provider of variables must be linked before its users, so go round while that helps.
    for (bool progress = true; std::exchange(progress, false);) {
        std::string errors;
        for (Module *module : modules) {
            try {
                if (!module->program) {
                    link(*module, modules);
                    progress = true;
                }
            } catch (const BuildError &error) {
                errors += error.what();
            }
        }
        if (!errors.empty() && !progress)
            throw BuildError(errors);
    }
}

} // namespace device
