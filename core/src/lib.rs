//! Same key, same partition, same order, in every language.
