"""The scripting API in a real QuPath. Most assertions are Groovy's, to keep the launches few."""

import json
import shutil

import numpy as np
import pandas as pd
import tifffile

import cervipath
from cervipath.phantom.biopsy import make_biopsy
from qupath_support import installed_qupath


def metadata(project):
    return {entry["imageName"]: entry["metadata"] for entry in json.loads(project.read_bytes())["images"]}


def test_the_project_sorts_worst_first(graded_project):
    order = {name: values["Cervipath worst first"] for name, values in metadata(graded_project).items()}
    assert order == {"high.tif": "1 HSIL", "=low é.tif": "4 LSIL", "benign.tif": "5 No SIL"}


def test_a_rerun_keeps_the_users_work_and_reviews_reach_the_export(on_project, project, tmp_path):
    on_project(
        """
        def entry = cervipath.entry('high.tif')
        def objects = { entry.readHierarchy().annotationObjects }
        def traits = { [it.ID, it.pathClass, it.ROI.area] }
        def theirs = { objects().findAll { !it.metadata.cervipath }.collect(traits) as Set }
        def findings = { Finding.all(entry.readImageData()) }
        def forest = { name -> Json.read(cervipath.train(name, 8, 'texture').file(), Map).op }

        assert objects()*.pathClass*.name.containsAll(['Base', 'Surface', 'One third'])
        assert findings()[0].grade() == Grade.HSIL && Math.abs(findings()[0].involvement() - 0.8) < 0.1
        // It was first trained before there were results to learn from.
        def first = project.path.resolveSibling("classifiers/pixel_classifiers/${mine}.json")
        boolean isSame = forest('again') == Json.read(first, Map).op
        assert isSame

        assert Finding.all(cervipath.entry('=low é.tif').readImageData())*.grade() == [Grade.LSIL]

        def reviewer = cervipath.reviewer('Dr Ünal')
        reviewer.decide(entry, 'HSIL', 'first look')
        reviewer.decide(entry, 'LSIL', '=<b>tangential</b> cut')
        reviewer.dismiss(entry, findings()[0])

        def (before, count) = [theirs(), objects().size()]
        cervipath.grade(entry, mine)
        assert theirs() == before && objects().size() == count
        assert findings().findAll { it.dismissed }*.grade() == [Grade.HSIL]
        assert Log.of(entry).events('kind', 'diagnosis').size() == 2

        def unsaved = entry.readImageData()
        unsaved.hierarchy.removeObjects(Finding.all(unsaved)*.object(), true)
        unsaved.hierarchy.rootObject.metadata['Cervipath run'] = 'an earlier one'
        entry.saveImageData(unsaved)
        cervipath.redraw(entry)
        assert theirs() == before && objects().size() == count
        assert refusal { reviewer.decide(entry, 'CIN9', '') }.contains('CIN9')
        def out = new File(args[1]).toPath()
        assert Exporter.folderIn(out) == out
        cervipath.exportResults(args[1])
        assert Exporter.folderIn(out) == out
        assert Exporter.folderIn(project.path.parent) == project.path.resolveSibling('cervipath-results')
        """,
        tmp_path / "out",
    )
    high = metadata(project)["high.tif"]
    assert (high["Cervipath grade"], high["Cervipath reviewed grade"]) == ("HSIL", "LSIL")
    row = pd.read_csv(tmp_path / "out" / "summary.csv", index_col="slide").loc["high.tif"]
    assert (row["grade"], row["reviewed_grade"], row["reviewer"]) == ("HSIL", "LSIL", "Dr Ünal")
    assert (row["comment"], row["dismissed_findings"]) == ("'=<b>tangential</b> cut", 1)
    assert pd.Timestamp(row["reviewed_at"]) == pd.Timestamp(high["Cervipath reviewed at"])
    report = (tmp_path / "out" / row["folder"] / "report.html").read_text(encoding="utf-8")
    assert "Dr Ünal" in report and "&lt;b&gt;tangential" in report


def test_a_selection_and_the_workflow_replay(on_project):
    on_project(
        """
        def entry = cervipath.entry('high.tif')
        def data = entry.readImageData()
        def whole = Finding.all(data)[0].object().ROI
        def (x, y, width) = [whole.boundsX - 100, whole.boundsY - 150, whole.boundsWidth + 200]*.intValue()
        assert cervipath.gradeRegion(data, mine, x, y, width, 99999).grade() == 'HSIL'
        def part = Finding.all(data).find { it.ofSelection }.object().ROI
        assert Math.hypot(part.centroidX - whole.centroidX, part.centroidY - whole.centroidY) < 15

        assert cervipath.gradeRegion(data, mine, 0, 0, 40, 40).grade() == 'Insufficient'
        assert !Finding.all(data).any { it.ofSelection } && entry.metadata['Cervipath grade'] == 'HSIL'
        assert refusal { cervipath.gradeRegion(data, mine, -50, 0, 40, 40) }.contains('covers nothing')

        def fresh = cervipath.entry('benign.tif').readImageData()
        fresh.hierarchy.clearAll()
        setBatchProjectAndImage(project, fresh)
        evaluate('import static qupath.lib.scripting.QP.*\\n' + data.historyWorkflow.createScript())
        assert fresh.hierarchy.annotationObjects*.classification.contains('Cervipath: Base')
        """
    )


def test_the_overlay_shows_the_labels_that_grading_used(on_project, project, tmp_path):
    on_project(
        """
        def data = cervipath.entry('high.tif').readImageData()
        def server = cervipath.pixelClassifier(mine).serverFor(data)
        assert server.path.length() < 500
        double downsample = server.getDownsampleForResolution(0)
        def labels = server.readRegion(downsample, 0, 0, server.width, server.height)
        new File(args[1]).bytes = labels.raster.getDataElements(0, 0, 400, 200, null)
        """,
        tmp_path / "overlay",
    )
    graded = tifffile.imread(project.parent / "data" / "2" / "cervipath" / "labels.tif")[:200, :400]
    overlay = np.fromfile(tmp_path / "overlay", np.uint8).reshape(200, 400)
    assert np.mean((overlay == graded)[graded != 255]) > 0.99


def test_cancelling_and_a_killed_engine_leave_the_project_intact(on_project):
    on_project(
        """
        def files = {
            def (found, folder) = [[:], project.path.toFile().parentFile]
            folder.eachFileRecurse(groovy.io.FileType.FILES) { found[it] = it.bytes.md5() }
            found
        }
        def before = files()
        def entry = cervipath.entry('high.tif')
        def midRun = { act -> [update: { stage, done -> if (stage == 'Finding tissue') act() }] as Progress }

        def cancelling = cervipath.reportingTo(midRun { Thread.currentThread().interrupt() })
        assert refusal { cancelling.grade(entry, mine) }.startsWith('Cancelled')
        assert files() == before
        def killing = cervipath.reportingTo(midRun { Engine.bridge().process().get().destroyForcibly() })
        assert refusal { killing.grade(entry, mine) }.contains('engine stopped')
        assert files() == before
        assert cervipath.grade(entry, mine).grade() == 'HSIL'
        """
    )


def test_bad_images_stop_no_other_and_fail_the_script(extended, project, on_project, tmp_path):
    tifffile.imwrite(tmp_path / "plain.tif", np.full((300, 300, 3), 200, np.uint8))
    on_project(
        """
        def server = qupath.lib.images.servers.ImageServers.buildServer(new File(args[1]).toURI())
        project.addImage(server.builder).imageName = 'plain.tif'
        project.syncChanges()
        """,
        tmp_path / "plain.tif",
    )
    damaged = project.parent / "data" / "1" / "data.qpdata"
    damaged.write_bytes(half := damaged.read_bytes()[:3000])

    done = extended.script("grade_project.groovy", project, "it's $mine", tmp_path / "out", check=False)
    assert done.returncode != 0 and "2 of 4 images failed" in done.stdout
    assert damaged.read_bytes() == half
    rows = cervipath.load_results(tmp_path / "out").slides.set_index("slide")
    assert rows["grade"].dropna().to_dict() == {"high.tif": "HSIL", "=low é.tif": "LSIL"}
    assert "cannot be read" in rows["error"]["benign.tif"] and "no pixel size" in rows["error"]["plain.tif"]


def test_one_image_by_script(extended, project):
    assert "high.tif: HSIL" in extended.script("grade_image.groovy", project, "it's $mine", "high.tif").stdout
    done = extended.script("grade_image.groovy", project, "other", "high.tif", check=False)
    assert done.returncode != 0 and "no classifier called other. The project has: it's $mine" in done.stdout


def test_results_of_the_command_line_are_imported_without_python(
    jar, extended, slides, ungraded_project, graded_project, tmp_path
):
    project = shutil.copytree(ungraded_project.parent, tmp_path / "project") / ungraded_project.name
    stranger = shutil.copy(slides / "low.tif", tmp_path / "stranger.tif")
    (classifier,) = graded_project.parent.glob("classifiers/pixel_classifiers/*.json")
    cervipath.grade_cohort([slides / "high.tif", slides / "low.tif", stranger], classifier, tmp_path / "cli")
    bare = installed_qupath(tmp_path / "bare")
    bare.set_preferences(**{"cervipath.python": tmp_path / "nowhere"})
    shutil.copy(jar, bare.extensions)

    done = bare.script("import_results.groovy", project, tmp_path / "cli", check=False)
    assert done.returncode != 0 and "no image called stranger.tif" in done.stdout
    assert "1 of 3 images failed" in done.stdout, done.stdout
    extended.script("export_results.groovy", project, tmp_path / "out")
    rows = cervipath.load_results(tmp_path / "out").slides.set_index("slide")
    assert rows["grade"].dropna().to_dict() == {"high.tif": "HSIL", "=low é.tif": "LSIL"}
    assert "not been graded" in rows["error"]["benign.tif"]


def test_a_namesakes_result_is_neither_imported_nor_overwritten(
    extended, slides, ungraded_project, graded_project, tmp_path
):
    project = shutil.copytree(ungraded_project.parent, tmp_path / "project") / ungraded_project.name
    (classifier,) = graded_project.parent.glob("classifiers/pixel_classifiers/*.json")
    namesake = shutil.copy(slides / "low.tif", tmp_path / "high.tif")
    for out, image in (("both", namesake), ("both", slides / "high.tif"), ("own", slides / "high.tif")):
        cervipath.grade_cohort([image], classifier, tmp_path / out)
    extended.groovy(
        """
        def cervipath = qupath.ext.cervipath.Cervipath.open(args[0])
        def refusal = { action -> try { action(); 'none' } catch (RuntimeException error) { error.message } }
        cervipath.exportResults(args[2])
        assert cervipath.importResults(cervipath.entry('high.tif').readImageData(), args[1]).grade() == 'HSIL'
        def batch = cervipath.importResults(args[1])
        assert batch.results()*.grade() == ['HSIL'] && batch.failures()[0].contains('another file')
        assert refusal { cervipath.exportResults(args[1]) }.contains('another file called high.tif')
        """,
        project,
        tmp_path / "both",
        tmp_path / "own",
    )
    assert cervipath.load_results(tmp_path / "own").slides.set_index("slide")["grade"]["high.tif"] == "HSIL"
    assert sorted(cervipath.load_results(tmp_path / "both").slides["grade"].dropna()) == ["HSIL", "LSIL"]


def test_evaluation_leaves_out_the_training_slides(on_project, tmp_path):
    (tmp_path / "lab.csv").write_text("slide;diagnosis\nhigh;CIN3\nunseen;normal\n")
    make_biopsy(cervipath.Grade.NO_SIL, 9).save(tmp_path / "unseen.tif", 1.0)
    on_project(
        """
        cervipath.entry('benign.tif').imageName = 'renamed.tif'
        def unseen = project.addImage(qupath.lib.images.servers.ImageServers.buildServer(args[3]).builder)
        unseen.imageName = 'unseen.tif'
        cervipath.grade(unseen, mine)
        assert cervipath.evaluate(args[1], args[2]).toFile().text.contains('high.tif')
        assert refusal { cervipath.evaluate(args[0], args[2]) }.contains('project.qpproj has no header row')
        """,
        *(tmp_path / name for name in ("lab.csv", "out", "unseen.tif")),
    )
    left_out = json.loads((tmp_path / "out" / "evaluation.json").read_bytes())["left_out"]
    assert left_out == {"Training slides": ["=low é.tif", "high.tif", "renamed.tif"]}


def test_a_rescan_or_a_new_pixel_size_makes_the_result_and_its_review_stale(on_project, slides, tmp_path):
    shutil.copy(slides / "high.tif", tmp_path / "scan.tif")
    make_biopsy(cervipath.Grade.NO_SIL, 0).save(tmp_path / "other.tif", 1.0)
    on_project(
        """
        import java.nio.file.*
        import qupath.lib.images.servers.*
        def entry = project.addImage(ImageServers.buildServer(args[1]).builder)
        entry.imageName = 'scan.tif'
        def status = { Scan.check(cervipath.images(), entry); SlideStatus.of(entry) }
        def signOff = {
            cervipath.grade(entry, mine)
            cervipath.reviewer('Dr A').decide(entry, 'HSIL', '')
            assert !status().stale && status().error() == null
        }
        signOff()

        def data = entry.readImageData()
        def metadata = new ImageServerMetadata.Builder(data.serverMetadata).pixelSizeMicrons(0.9, 0.9)
        data.updateServerMetadata(metadata.build())
        entry.saveImageData(data)
        assert status().stale && status().error().contains('has changed')
        cervipath.grade(entry, mine)
        assert status().stale && status().error() == null && SlideFolder.of(entry).replaced().isEmpty()
        signOff()

        Files.copy(Path.of(args[2]), Path.of(args[1]), StandardCopyOption.REPLACE_EXISTING)
        assert status().stale && status().error().contains('has changed')
        cervipath.exportResults(args[3])
        cervipath.grade(entry, mine)
        assert new SlideFolder(SlideFolder.of(entry).replaced()[0]).result().get().grade() == 'HSIL'

        def lost = cervipath.entry('high.tif')
        Files.delete(lost.entryPath.resolve('data.qpdata'))
        assert refusal { cervipath.train('again', 8, 'texture') }.contains('is missing')
        """,
        *(tmp_path / name for name in ("scan.tif", "other.tif", "out")),
    )
    row = pd.read_csv(tmp_path / "out" / "summary.csv", index_col="slide").loc["scan.tif"]
    assert (pd.isna(row["grade"]), row["rescanned_since_review"]) == (True, True)
