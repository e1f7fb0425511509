"""What all designs share between predictions and findings: estimates, errors and cautions."""
