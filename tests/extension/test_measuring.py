"""Measuring with no model, and teaching a network from what was measured and signed out."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import tifffile

import cervipath
from cervipath.phantom.biopsy import make_biopsy


def test_a_real_slide_is_measured_and_then_graded_on_an_outline(extended, in_qupath, shared_data, tmp_path):
    skin = {"path": shared_data / "slides" / "skin.svs", "geojson": None}
    project = extended.make_project(tmp_path / "project", [skin])
    done = extended.script("measure_project.groovy", project, tmp_path / "out")
    assert "skin.svs: Measured, not graded" in done.stdout
    results = cervipath.load_results(tmp_path / "out")
    row = results.slides.iloc[0]
    assert pd.isna(row.grade) and row.method == "measurement" and row.thickness_median_um > 20
    (objects,) = tmp_path.glob("out/*/objects.geojson")
    assert json.loads(objects.read_bytes())["tissue"]

    _, longest = max(results.profiles.groupby("profile"), key=lambda each: len(each[1]))
    middle = longest.iloc[len(longest) // 2]
    in_qupath(
        project,
        """
        def entry = cervipath.entry('skin.svs')
        def data = entry.readImageData()
        assert data.hierarchy.annotationObjects*.classification.containsAll(
                ['Cervipath: Base', 'Cervipath: Surface'])
        assert entry.metadata['Cervipath worst first'] == '3 Not graded' && SlideStatus.of(entry).measuredOnly
        def map = TissueMap.of(SlideFolder.of(entry))
        def (width, height) = [map.picture().width, map.picture().height]
        assert Math.abs(width * map.place().scaleX - data.server.width) < 20
        new File(args[4]).bytes = map.picture().raster.getDataElements(0, 0, width, height, null)

        double pixel = data.serverMetadata.averagedPixelSize
        def (x, y, reach) = [args[1], args[2], 200].collect { (it as double) / pixel }
        def draw = { roi, name ->
            def object = PathObjects.createAnnotationObject(roi, name ? getPathClass(name) : null)
            data.hierarchy.addObject(object)
            entry.saveImageData(data)
            object
        }
        draw(ROIs.createLineROI(x, 0, x, data.server.height, ImagePlane.defaultPlane), 'Deep margin')
        assert cervipath.margins(entry)*.status() == ['not assessed']

        def outline = draw(ROIs.createRectangleROI(x - reach, y - reach, 2 * reach, 2 * reach), null)
        assert refusal { cervipath.measure(entry) }.contains('(no class)')
        outline.pathClass = getPathClass('CIN3')
        entry.saveImageData(data)
        assert cervipath.measure(entry).grade() == 'HSIL' && !SlideStatus.of(entry).measuredOnly
        assert cervipath.margins(entry)*.status() == ['involved']
        cervipath.exportResults(args[3])

        def lone = new qupath.lib.images.ImageData(data.server)
        lone.hierarchy.addObjects(Drawn.all(data))
        setBatchProjectAndImage(null, lone)
        def step = entry.readImageData().historyWorkflow.steps.find { it.name == 'Cervipath: measure' }
        evaluate('import static qupath.lib.scripting.QP.*\\n' + step.script)
        def run = Run.unstored(lone).get()
        assert run.result().grade() == 'HSIL' && Finding.all(lone) && TissueMap.of(run).classes()
        assert CaseDetail.margins(run, lone, Progress.NONE)*.status() == ['involved']
        """,
        *(middle.x_um, middle.y_um, tmp_path / "out", tmp_path / "map"),
    )
    assert cervipath.load_results(tmp_path / "out").slides.grade.tolist() == ["HSIL"]
    shown = np.fromfile(tmp_path / "map", np.uint8)
    stored = tifffile.imread(project.parent / "data/1/cervipath/labels.tif").ravel()
    assert np.array_equal(shown == 255, stored == 255) and np.mean(shown == stored) > 0.9


def test_measuring_clears_nothing_and_loses_no_grade_or_review(on_project, slides, tmp_path):
    shutil.copy(slides / "high.tif", tmp_path / "high.tif")
    cervipath.measure_slide(tmp_path / "high.tif", out=tmp_path / "cli")
    on_project(
        """
        def (entry, benign) = ['high.tif', 'benign.tif'].collect { cervipath.entry(it) }
        def folder = SlideFolder.of(entry)
        [entry, benign].each { it.metadata.Case = 'one' }
        cervipath.reviewer('A').decide(entry, 'HSIL', 'kept')
        def data = entry.readImageData()
        data.hierarchy.removeObjects(Drawn.all(data), true)
        entry.saveImageData(data)
        cervipath.exportResults(args[1])

        assert cervipath.measureProject().results() == []
        assert cervipath.importResults(args[2]).failures()[0].contains('has a grade in the project')
        assert entry.metadata['Cervipath grade'] == 'HSIL'

        def warnings = []
        def watched = cervipath.reportingTo([update: { a, b -> }, warn: { warnings << it }] as Progress)
        assert !watched.measure(entry).graded && warnings.any { it.contains('earlier grade') }
        assert new SlideFolder(folder.replaced()[0]).result().get().grade() == 'HSIL'
        assert Log.of(entry).events('comment', 'kept').size() == 1
        assert !entry.metadata['Cervipath grade'] && !entry.metadata['Cervipath score']
        assert cervipath.importResults(args[2]).counts() == '1 not graded'
        cervipath.reviewer('A').decide(entry, 'Negative', '')
        cervipath.exportResults(args[1])
        cervipath.exportResults(args[3])
        assert cervipath.gradeNewOrStale(mine).results()*.slide() == ['high.tif']
        assert SlideStatus.of(entry).stale && folder.replaced().size() == 1
        cervipath.exportResults(args[1])
        """,
        *(tmp_path / name for name in ("out", "cli", "measured")),
    )
    graded, measured = (
        cervipath.load_results(tmp_path / name).slides.set_index("slide").loc["high.tif"]
        for name in ("out", "measured")
    )
    assert graded.grade == "HSIL" and pd.isna(measured.grade) and measured.reviewed_grade == "No SIL"


def test_one_image_is_measured_by_script(extended, project):
    done = extended.script("measure_image.groovy", project, "benign.tif")
    assert "benign.tif: Measured, not graded" in done.stdout


def test_five_places_lead(on_project):
    on_project(
        """
        import com.google.gson.*
        def folder = SlideFolder.of(cervipath.entry('high.tif'))
        def file = folder.path().resolve('objects.geojson').toFile()
        def objects = JsonParser.parseString(file.getText('UTF-8'))
        def (first, features) = [objects.get('features').get(0), new JsonArray()]
        (1..9).each { number ->
            def feature = first.deepCopy()
            def properties = feature.get('properties')
            properties.get('measurements').addProperty('Finding', number)
            if (number in [2, 7]) properties.get('metadata').addProperty('repeat', 'true')
            if (number == 8) properties.get('metadata').addProperty('reason', 'folded')
            features.add(feature)
        }
        objects.add('features', features)
        file.setText(objects.toString(), 'UTF-8')
        cervipath.redraw(cervipath.entry('high.tif'))
        def findings = Finding.all(cervipath.entry('high.tif').readImageData())
        assert Finding.leading(findings)*.number() == [1, 3, 4, 5, 6, 8]
        def earlier = new SlideFolder(new File(args[1]).listFiles()[0].toPath()).result().get()
        assert earlier.formatVersion() == 1 && earlier.graded && !earlier.measurement
        """,
        Path(__file__).parents[1] / "formats/version-1/results",
    )


def test_a_network_learns_from_sign_outs_alone_and_never_continues_from_0_3(extended, in_qupath, tmp_path):
    names = ["high-0.tif", "high-1.tif", "benign-2.tif", "benign-3.tif"]
    for seed, name in enumerate(names):
        make_biopsy(cervipath.Grade("HSIL" if "high" in name else "No SIL"), seed).save(tmp_path / name, 1.0)
    project = extended.make_project(tmp_path / "project", [tmp_path / name for name in names])
    in_qupath(
        project,
        """
        assert refusal { cervipath.teach('network') }.contains('Measure your slides')
        cervipath.measureProject().check()
        project.imageList.each {
            cervipath.reviewer('A').signOut(it, it.imageName.contains('high') ? 'HSIL' : 'Negative', '', [:])
        }
        assert cervipath.teach('network').isAdopted()
        assert cervipath.describe('network-1.onnx').trainingSlideCount() == 4
        assert !cervipath.teach('network').hasLearnt()

        project.imageList.each {
            def swapped = it.imageName.contains('high') ? 'Negative' : 'HSIL'
            cervipath.reviewer('A').signOut(it, swapped, '', [:])
        }
        def refused = new CervipathException('verbatim', refusal { cervipath.teach('network') })
        assert Teaching.contradictionIn(refused).get().with { it.contains('high-0') && !it.contains('--') }
        def insisted = cervipath.teach('network', 8, null, true)
        assert !insisted.isAdopted() && insisted.summary().contains(insisted.comparison().objection())
        assert insisted.doubts() && cervipath.models().chosen().get() == 'network-1.onnx'
        cervipath.models().delete(insisted.name())
        """,
        # No weights can be fetched, and none are cached.
        environment={"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")},
    )
    (file,) = project.parent.glob("classifiers/pixel_classifiers/*.onnx")
    network = onnx.load(file)
    del network.graph.output[1:]
    onnx.save(network, file)
    in_qupath(
        project,
        """
        def teaching = cervipath.teach('network')
        assert teaching.isAfresh() && !teaching.isAdopted() && teaching.summary().contains('0.3')
        assert cervipath.models().chosen().get() == 'network-1.onnx' && cervipath.models().names().size() == 2
        """,
    )
