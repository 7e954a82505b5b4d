//! The native part of the Python module `cuxray_sql`.
