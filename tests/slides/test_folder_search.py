import numpy as np
import pydicom
import pytest
import tifffile
from pydicom import uid

from cervipath import CervipathError, open_slide
from cervipath.results.folder_names import folder_name
from cervipath.slides.companions import slide_files
from cervipath.slides.opening import find_slides


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, *more):
    return [path.relative_to(root).as_posix() for path in find_slides([root, *more])]


def test_nested_folders_give_each_slide_once_in_a_fixed_order(tmp_path):
    slides = ["a.jpeg", "b.SVS", "2024/été 1/c.NDPI", "2025/c.ndpi", "case.tif/d.png", "images/labels.tif"]
    touch(tmp_path, *reversed(slides), "a.geojson")
    assert found(tmp_path, tmp_path / "b.SVS", tmp_path / "2025") == slides


def test_what_else_collects_in_folders_is_passed_over(tmp_path):
    touch(tmp_path, "._a.svs", ".DS_Store", ".trash/b.svs", "@eaDir/a.svs/THUMB.jpg", "__MACOSX/a.svs")
    touch(tmp_path, "a.svs", "A_Label.jpg", "a.svs.macro.png", "a-thumbnail.tif", "other_label.jpg")
    touch(tmp_path, "out/a/result.json", "out/a/labels.tif", "out/a/kept.svs")
    touch(tmp_path, "scores/a/scores.json", "scores/a/heatmap.png")
    touch(tmp_path, *(f"cut/{kind}/{folder_name('a.svs')}/0_0_256.png" for kind in ("images", "normalised")))
    touch(tmp_path, "study/extraction.csv", "study/images/c.svs")
    touch(tmp_path, "qp/project.qpproj", "qp/data/1/thumbnail.jpg", "qp/images/b.svs")
    assert found(tmp_path) == [
        "a.svs",
        "other_label.jpg",
        "out/a/kept.svs",
        "qp/images/b.svs",
        "study/images/c.svs",
    ]


def test_links_are_followed_but_never_upwards(tmp_path):
    touch(tmp_path, "cohort/x/a.svs", "archive/b.svs", "elsewhere/c.svs")
    root = tmp_path / "cohort"
    links = {
        "x/loop": root,
        "up": tmp_path,
        "y": "../archive",
        "z/a.svs": "../x/a.svs",
        "z/self.svs": "self.svs",
    }
    (root / "z").mkdir()
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert found(root) == ["x/a.svs", "y/b.svs", "z/self.svs"]
    with pytest.raises(CervipathError, match="no file at"):
        open_slide(root / "z/self.svs")


def test_a_link_into_a_later_folder_hides_none_of_its_slides(tmp_path):
    touch(tmp_path, "week 2/a.svs", "week 2/urgent/b.svs")
    (tmp_path / "first").symlink_to("week 2/urgent")
    assert found(tmp_path) == ["first/b.svs", "week 2/a.svs"]


def test_a_slide_that_only_qupath_reads_fails_unless_its_export_lies_beside_it(tmp_path):
    touch(tmp_path, "a.VSI", "b.kfb", "b.ome.tif", "c.vsi", "c.vsi.ome.tif", "d.kfb", "d.jpg")
    assert found(tmp_path) == ["a.VSI", "b.ome.tif", "c.vsi.ome.tif", "d.jpg", "d.kfb"]
    tifffile.imwrite(tmp_path / "a.VSI", np.zeros((8, 8, 3), np.uint8))
    for name in ("a.VSI", "d.kfb"):
        with pytest.raises(CervipathError, match="export it from QuPath"):
            open_slide(tmp_path / name, 1)


def test_mirax_and_hamamatsu_slides_count_once(tmp_path):
    mirax = ["a 1.2.mrxs", "a 1.2/Data0000.dat", "a 1.2/Slidedat.ini", "a 1.2/preview.jpg"]
    vms = ["h.vms", "h(1,0).jpg", "h.jpg", "h.opt", "h_map.jpg"]
    touch(tmp_path, *mirax, *vms, "camera.jpg")
    (tmp_path / "h.vms").write_bytes(
        b"[Virtual Microscope Specimen]\r\nImageFile=h.jpg\r\nImageFile(1,0)=h(1,0).jpg\r\n"
        b"MapFile=h_map.jpg\r\nOptimisationFile=h.opt\r\nMacroImage=gone.jpg\r\n"
    )
    assert found(tmp_path) == ["a 1.2.mrxs", "camera.jpg", "h.vms"]
    for names in (mirax, vms, ["camera.jpg"]):
        assert slide_files(tmp_path / names[0]) == [tmp_path / name for name in names]


def write_dicom(path, series, rgb, size_um, kind="VOLUME"):
    """A whole-slide image of one frame."""
    data, measures, groups = (pydicom.Dataset() for _ in range(3))
    data.SOPClassUID, data.SOPInstanceUID = uid.VLWholeSlideMicroscopyImageStorage, uid.generate_uid()
    data.set_pixel_data(rgb, "RGB", 8)
    data.SeriesInstanceUID, data.ImageType = series, ["ORIGINAL", "PRIMARY", kind, "NONE"]
    data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = rgb.shape[:2]
    data.NumberOfFrames, data.DimensionOrganizationType = 1, "TILED_FULL"
    measures.PixelSpacing, groups.PixelMeasuresSequence = [size_um / 1000] * 2, [measures]
    data.SharedFunctionalGroupsSequence = [groups]
    data.save_as(path, enforce_file_format=True)


def test_a_dicom_series_is_one_slide(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    write_dicom(tmp_path / "a.dcm", "1.2.3", 255 - rgb[:16, :16], 30, "LABEL")
    write_dicom(tmp_path / "b.DCM", "1.2.3", rgb, 0.5)
    write_dicom(tmp_path / "c.dcm", "1.2.3", rgb[::2, ::2], 1)
    write_dicom(tmp_path / "d.dcm", "1.2.4", rgb, 0.5)
    (tmp_path / "e.dcm").write_bytes(b"cut short")
    assert found(tmp_path) == ["b.DCM", "d.dcm", "e.dcm"]
    assert find_slides([tmp_path / "a.dcm", tmp_path / "c.dcm"]) == [tmp_path / "b.DCM"]
    assert [path.name for path in slide_files(tmp_path / "b.DCM")] == ["b.DCM", "a.dcm", "c.dcm"]
    with open_slide(tmp_path / "a.dcm") as slide:
        assert (len(slide.levels), slide.pixel_size_um) == (2, 0.5)
        assert np.array_equal(slide.read(slide.extent(0.5), 0.5), rgb)
    (tmp_path / "b.DCM").write_bytes((tmp_path / "b.DCM").read_bytes()[:-5000])
    with pytest.raises(CervipathError, match="Cannot read"), open_slide(tmp_path / "a.dcm") as slide:
        slide.read(slide.extent(0.5), 0.5)
