#include "isa/form.h"

namespace warpsan::isa {

void FormTable::insert(const Form& form) { forms_.push_back(form); }

void FormTable::insert_each(std::string_view syntax, std::string_view leading_type,
                            std::span<const std::string_view> types, Meanings meanings, Spread spread) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    Form form{syntax, {leading_type, types[i]}, meanings[i], spread};
    if (leading_type.empty()) form.types = {types[i]};
    insert(form);
  }
}

}  // namespace warpsan::isa
