load_from:
  - python_module:
      module_name: pipelines.code_location
      location_name: sievework
