"""A day's work, by script: group, review, measure margins, sign out, teach and export."""

import shutil

import pandas as pd
import pytest

from browser_support import overflows
from cohort_support import table


def test_a_cone_is_signed_out_and_its_export_reads_in_a_browser(on_project, tmp_path, page):
    on_project(
        """
        ['high.tif', 'benign.tif'].each { cervipath.entry(it).metadata.specimen = 'cone 1' }
        cervipath.entry('=low é.tif').metadata.specimen = 'biopsy 2'
        def states = {
            cervipath.cases().collect { "${it.name()} ${it.grade().get()} ${it.state().name()}" as String }
        }
        cervipath.groupCases('specimen', '')
        assert states() == ['cone 1 HSIL NEW', 'biopsy 2 LSIL NEW']

        def entry = cervipath.entry('high.tif')
        def data = entry.readImageData()
        def lesion = Finding.all(data)[0]
        double x = lesion.object().ROI.boundsX + lesion.object().ROI.boundsWidth + 150
        def line = ROIs.createLineROI(x, 0, x, data.server.height, ImagePlane.defaultPlane)
        def margin = PathObjects.createAnnotationObject(line, getPathClass('Endocervical margin'))
        data.hierarchy.addObject(margin)
        entry.saveImageData(data)
        assert Math.abs(cervipath.margins(entry)[0].distanceUm() - 150) < 10

        def reviewer = cervipath.reviewer('Dr Ünal')
        reviewer.dismiss(entry, lesion)
        assert cervipath.margins(entry)[0].distanceUm() == null
        assert states()[0] == 'cone 1 HSIL IN_REVIEW'
        reviewer.accept(entry, lesion)
        reviewer.signOut(entry, 'HSIL (CIN3)', 'two\\nlines', [p16: 'block positive'])
        assert states() == ['biopsy 2 LSIL NEW', 'cone 1 HSIL SIGNED_OUT']
        assert cervipath.caseText(entry).contains('(HSIL, CIN3)')
        cervipath.exportResults(args[1])
        """,
        tmp_path / "out",
    )
    cone = pd.read_csv(tmp_path / "out/cases.csv", index_col="case").loc["cone 1"]
    assert (cone.diagnosis, cone.state, cone.endocervical_margin) == ("HSIL (CIN3)", "signed out", "clear")
    assert cone.endocervical_distance_um == pytest.approx(150, abs=10)
    page.goto((tmp_path / "out/index.html").as_uri())
    page.click("a:has-text('cone 1')")
    assert page.title().startswith("HSIL (CIN3)") and "two\nlines" in page.inner_text("body")
    page.click("table a:text('high.tif')")
    assert "Accepted" in page.inner_text("#finding-1") and not overflows(page)


def test_deleting_a_finding_with_qupaths_own_tools_reaches_the_review(on_project, tmp_path):
    on_project(
        """
        def entry = cervipath.entry('high.tif')
        def (data, run, reviewer) = [entry.readImageData(), Run.stored(entry).get(), cervipath.reviewer('A')]
        def finding = Finding.all(data)[0]
        def action = {
            assert reviewer.follow(entry, data, run)
            Marks.known(SlideFolder.of(entry)).get().of(finding).get().action()
        }
        data.hierarchy.removeObject(finding.object(), true)
        assert action() == Mark.Action.DELETED
        data.hierarchy.addObject(finding.object())
        assert action() == Mark.Action.SEEN
        finding.object().pathClass = getPathClass('Stroma')
        assert action() == Mark.Action.RECLASSIFIED
        cervipath.exportResults(args[1])
        """,
        tmp_path / "out",
    )
    assert table(tmp_path / "out/summary.csv")[0]["slide"] == "high.tif"


def test_only_what_is_new_or_stale_is_graded_again(on_project):
    on_project(
        """
        def files = cervipath.images().entries().collect { it.entryPath.resolve('data.qpdata').toFile() }
        def stamp = { files*.lastModified() }
        def before = stamp()
        cervipath.gradeNewOrStale(mine).check()
        assert stamp() == before
        cervipath.reviewer('A').decide(cervipath.entry('benign.tif'), 'Negative', '')
        cervipath.train('other', 3, 'texture')
        before = stamp()
        cervipath.gradeNewOrStale('other').check()
        assert [before, stamp()].transpose().collect { it[0] == it[1] } == [true, false, false]
        """
    )


def test_teaching_never_silently_replaces_an_imported_model(on_project, shared_model):
    on_project(
        """
        def (models, name) = [cervipath.models(), cervipath.importModel(args[1])]
        assert models.chosen().get() == name
        def teaching = cervipath.teach('texture')
        assert !teaching.isAdopted() && teaching.comparison().forgottenSlides() > 0
        assert Cervipath.open(args[0]).models().chosen().get() == name

        assert models.rename(name, 'shared') == 'shared' && models.chosen().get() == 'shared'
        models.export('shared', args[1] + '.copy.json')
        assert new File(args[1] + '.copy.json').bytes == new File(args[1]).bytes
        models.delete(teaching.name())
        assert models.names().toSorted() == [mine, 'shared']
        """,
        shared_model,
    )


@pytest.fixture
def shared_model(slides, tmp_path):
    import cervipath

    for suffix in (".tif", ".geojson"):
        shutil.copy(slides / f"high{suffix}", tmp_path / f"elsewhere{suffix}")
    cervipath.train_classifier(tmp_path / "elsewhere.tif", out=tmp_path / "theirs.json")
    return tmp_path / "theirs.json"
