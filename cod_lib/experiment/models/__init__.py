"""Any scikit-learn model under a name: from the catalogue, an import path or an object."""
