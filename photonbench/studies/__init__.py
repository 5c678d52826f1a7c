"""Study files, scans and photon libraries."""
