"""From face space back to pictures: project, fill in, denoise, morph and sample."""
