#include "run/worker_plan.h"

#include <fstream>

#include "core/files.h"
#include "formats/own_fields.h"
#include "run/protocol.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

// What a case holds in another form.
struct SentCase : Case {
  std::optional<KernelRecipe> own_recipe;
  StoredWork own_work;
};

}  // namespace

template <>
inline constexpr auto kFields<Traits> = [](auto& visit, auto& traits) {
  visit(field("blocks_host", traits.blocks_host), field("host_timed", traits.host_timed),
        field("batchable", traits.batchable), field("capturable", traits.capturable),
        field("operations", traits.operations), field("uneven_cycle", traits.uneven_cycle),
        field("reaches_host", traits.reaches_host), field("reaches_peer", traits.reaches_peer),
        field("within_host", traits.within_host), field("by_driver", traits.by_driver),
        field("foreign", traits.foreign), field("slow_to_call", traits.slow_to_call),
        field("has_background", traits.has_background));
};

template <>
inline constexpr auto kFields<SentCase> = [](auto& visit, auto& item) {
  visit(field("id", item.id), field("benchmark", item.benchmark), field("workload", item.workload),
        field("workload_version", item.workload_version), field("entry", item.entry),
        field("device", item.device), field("requested", item.requested),
        field("params", item.params), field("variant", item.variant),
        field("substitutions", item.substitutions), field("measure", item.measure),
        field("threshold", item.threshold), field("kernel_hash", item.kernel_hash),
        field("recipe", item.own_recipe), field("tunable", item.tunable),
        field("tuned", item.tuned), field("status", item.status), field("reason", item.reason),
        field("warnings", item.warnings), field("work", item.own_work),
        field("traits", item.traits), field("other_gpus", item.other_gpus),
        field("memory_bytes", item.memory_bytes), field("same_as", item.same_as));
};

namespace {

// Blank messages name every field, so a build that adds or drops one differs here by itself.
std::string protocol_hash() {
  const KernelRecipe recipe{
      .routine = {.launches = {Launch()}}, .args = {Argument()}, .parameters = {{Parameter()}}};
  JsonWriter json;
  json.array().add({}, kProtocolVersion).add({}, SentCase()).add({}, DeviceInfo());
  json.add({}, RoundRequest{.recipe = recipe}).add({}, RoundReport{.round = {.turns = Turns()}});
  return content_hash(json.add({}, TurnOrder()).add({}, TurnReport()).end().text());
}

}  // namespace

void write_worker_plan(const std::filesystem::path& file, const Results& planned) {
  std::vector<SentCase> cases;
  cases.reserve(planned.plan.cases.size());
  for (const Case& item : planned.plan.cases)
    cases.push_back({item, request_for(item).recipe, {item.work, item.work.convention}});
  const std::string protocol = protocol_hash();
  std::ofstream out(file);
  out << json_object(field("protocol", protocol), field("context", planned.context),
                     field("name", planned.plan.name), field("devices", planned.plan.devices),
                     field("cases", cases));
  if (!out.flush()) throw CouldNotTell("cannot write " + in_quotes(file.string()));
}

std::optional<Results> read_worker_plan(const std::filesystem::path& file,
                                        Workloads workloads) try {
  std::string text;
  if (!std::getline(std::ifstream(file), text)) return std::nullopt;
  const JsonReader reader(std::move(text), JsonRules::strict);
  const JsonValue top = reader.top();
  if (top.text_at("protocol") != protocol_hash()) return std::nullopt;
  Results planned;
  top.read_member("context", planned.context);
  top.read_member("name", planned.plan.name);
  top.read_member("devices", planned.plan.devices);
  for (const JsonValue& json : top.items_at("cases")) {
    auto item = json.as<SentCase>();
    if (item.own_recipe) item.recipe = std::make_shared<KernelRecipe>(*item.own_recipe);
    item.work = static_cast<const Work&>(item.own_work);
    item.work.convention = item.own_work.stated_convention.value_or(item.work.convention);
    planned.plan.cases.push_back(std::move(static_cast<Case&>(item)));
  }
  attach_schemas(planned.plan, workloads);
  return planned;
} catch (const InputError&) {
  return std::nullopt;  // Such as the name of a dtype that this build lacks.
}

}  // namespace gpubench
