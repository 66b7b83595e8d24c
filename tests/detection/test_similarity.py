from sklearn.metrics import roc_auc_score

import napari_texture as nt


def test_one_stroke_ranks_its_texture_first():
    sample = nt.samples.mosaic()
    values = nt.similarity_map(sample.image, sample.strokes == 1)
    assert roc_auc_score(sample.truth.ravel() == 1, values.ravel()) > 0.8
