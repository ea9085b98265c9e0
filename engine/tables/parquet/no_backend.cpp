#include "tables/parquet/backend.hpp"

namespace weald::tables {

ParquetSupport& get_parquet_support() {
  static ParquetSupport support{
      .install_advice =
          "this executable was built without Parquet; use the command from pip install "
          "'weald[parquet]', or build with Apache Arrow and -DWEALD_WITH_PARQUET=ON"};
  return support;
}

}  // namespace weald::tables
