#include "commands/reproduce/formats.h"

#include "commands/reproduce/exports.h"
#include "commands/reproduce/layout.h"

namespace gpubench::reproduce {

Renderer render_reproduction(const Reproduction& reproduction) {
  return [&reproduction](std::ostream& out, Format format, const Painter& paint) {
    if (format == Format::table) write_as_text(out, paint, lay_out(reproduction));
    if (format == Format::json) write_as_json(out, reproduction);
    if (format == Format::csv) write_as_csv(out, reproduction);
    if (format == Format::markdown) write_as_markdown(out, lay_out(reproduction));
  };
}

}  // namespace gpubench::reproduce
