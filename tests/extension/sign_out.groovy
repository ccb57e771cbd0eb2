// Signing out, by script.
def project = newProject('project')
def api = Cervipath.of(project)
def (first, second) = ['Dr A', 'Dr B'].collect { api.reviewer(it) }

def graded = { String name, String slide, String caseName = null -> addImage(project, name, slide, caseName).tap { api.grade(it, model) } }
def draw = { entry, object -> entry.saveImageData(entry.readImageData().tap { it.hierarchy.addObject(object) }) }
def form = { String diagnosis, Map items = [:] -> Form.of([diagnosis], items, '') }
def asked = { entry, given -> first.signing(entry).preview(given, '').questions()*.kind() }
def alone = { String name, String image, String slide ->
    def other = Cervipath.of(newProject(name))
    [other, addImage(other.images().project(), image, slide).tap { other.grade(it, model) }]
}
def replace = { String name, String slide ->
    Files.copy(slides.resolve(slide + '.tif'), work.resolve(name), StandardCopyOption.REPLACE_EXISTING)
}

check('an amendment is as if signed at first, and marked') {
    def (high, benign) = [graded('amended-1.tif', 'high', 'amended'), graded('amended-2.tif', 'benign', 'amended')]
    draw(high, marginAcross(high))
    first.signOut(high, 'Negative', '', [:])
    assert [high, benign]*.metadata*.get('Cervipath diagnosis') == ['Negative', 'Negative']
    def signing = first.signing(high)
    assert refusal { signing.sign(form('HSIL (CIN3)'), '', signing.preview(form('HSIL (CIN3)'), '')) }.contains('reason')
    assert first.signOut(high, 'HSIL (CIN3)', '', [:], 'Levels').startsWith('AMENDED REPORT. Reason: Levels')
    assert api.margins(high)*.status() == ['involved'] && caseOf(api, high).answer().isAmended()
    assert [high, benign]*.metadata*.get('Cervipath diagnosis') == [null, null]
}

check('a signed text stands until it is amended') {
    def entry = graded('stands.tif', 'high')
    def signing = first.signing(entry)
    def lines = signing.preview(form('HSIL (CIN3)'), '').offered()
    def confirmed = new Form(form('HSIL (CIN3)').parts(), [:], [], lines, '')
    def text = signing.sign(confirmed, '', signing.preview(confirmed, ''))
    findingsOf(entry).each { second.dismiss(entry, it) }
    assert text.contains('Longest HSIL') && api.caseText(entry) == text
}

check('import and export keep both histories') {
    def (theirs, theirEntry) = alone('theirs', 'shared.tif', 'high')
    def (mine, entry) = alone('mine', 'shared.tif', 'high')
    def (out, unread) = ['shared', 'unread'].collect { work.resolve(it) as String }
    def text = theirs.reviewer('Dr B').signOut(theirEntry, 'HSIL (CIN2)', '', [:])
    [out, unread].each { theirs.exportResults(it) }
    mine.reviewer('Dr A').dismiss(entry, findingsOf(entry)[0])
    mine.exportResults(unread)
    mine.importResults(out).check()
    assert mine.caseText(entry) == text && findingsOf(entry)[0].dismissed
    mine.exportResults(out)
    for (folder in [out, unread]) {
        def exported = Disk.list(Path.of(folder)).collect { new SlideFolder(it) }.find { it.used }
        assert new Log(exported).events()*.get('kind')*.asString.toSorted() == ['mark', 'sign_out']
        assert ['scan.json', 'pictures.zip', 'report.html'].every { exported.has(it) }
    }
}

def lesionOn = { margin, String kind, double aside = 0 ->
    def box = ROIs.createRectangleROI(margin.ROI.centroidX - 30 - aside, margin.ROI.centroidY - 50, 60, 100, ImagePlane.defaultPlane)
    PathObjects.createAnnotationObject(box, PathClass.fromString(kind))
}
def farMargin = {
    PathObjects.createAnnotationObject(ROIs.createLineROI(400, 0, 400, 900, ImagePlane.defaultPlane), PathClass.fromString('Deep margin'))
}

check('a lesion that a colleague drew is imported, and never exported over') {
    def (theirs, theirEntry) = alone('their drawing', 'drawn.tif', 'benign')
    def (mine, entry) = alone('my drawing', 'drawn.tif', 'benign')
    def out = work.resolve('drawings') as String
    [entry, theirEntry].each { draw(it, farMargin()) }
    draw(theirEntry, lesionOn(farMargin(), 'Missed HSIL'))
    draw(entry, lesionOn(farMargin(), 'Missed HSIL', 300))
    theirs.exportResults(out)
    assert refusal { mine.exportResults(out) }.contains('Import that folder first')
    mine.importResults(out).check()
    assert mine.margins(entry)*.status() == ['involved']
    mine.exportResults(out)
}

check('an HSIL stroke or a finding classed as carcinoma is not cleared at a margin') {
    def entry = graded('stroke.tif', 'benign')
    [farMargin(), lesionOn(farMargin(), 'Missed HSIL', 300), lesionOn(farMargin(), 'HSIL')].each { draw(entry, it) }
    assert api.margins(entry)*.status() == ['uncertain']
    entry = graded('classed.tif', 'high')
    draw(entry, marginAcross(entry))
    def data = entry.readImageData()
    Finding.all(data)[0].object().pathClass = PathClass.fromString('Carcinoma')
    first.follow(entry, data, Run.stored(entry).get())
    entry.saveImageData(data)
    assert first.signing(entry).preview(form('Invasive'), '').offered().any { it =~ /(?i)involved by carcinoma/ }
}

check('drawings stay with an earlier scan') {
    def entry = graded('redrawn.tif', 'benign')
    [farMargin(), lesionOn(farMargin(), 'Carcinoma', 300)].each { draw(entry, it) }
    replace('redrawn.tif', 'high')
    api.grade(entry, model)
    assert !api.margins(entry) && 'Carcinoma' in entry.readImageData().hierarchy.annotationObjects*.name
}

check('a copied image brings its review, or says that it is lost') {
    def (source, entry) = alone('source', 'copied.tif', 'high')
    def text = source.reviewer('Dr A').signOut(entry, 'HSIL (CIN2)', '', [:])
    def (target, late) = ['target', 'late'].collect { Cervipath.of(newProject(it)) }
    def orphan = late.images().project().addDuplicate(entry, true)
    for (each in [target, source]) {
        def copy = each.images().project().addDuplicate(entry, true)
        assert each.gradeNewOrStale(model).results() == []
        assert caseOf(each, copy).state().name() == 'SIGNED_OUT' && each.caseText(copy) == text
    }
    Disk.delete(work.resolve('source'))
    assert caseOf(late, orphan).state().name() == 'NEW'
    def warnings = []
    late.reportingTo([update: { a, b -> }, warn: { warnings << it }] as Progress).gradeNewOrStale(model).check()
    assert warnings.any { it.contains('review could not be found') } && SlideStatus.of(orphan).hasLostReview()
}

check('a diagnosis stays with the image that it was made of') {
    def (entry, other) = [graded('replaced-1.tif', 'benign', 'replaced'), graded('replaced-2.tif', 'low', 'replaced')]
    first.decide(entry, 'Negative', '')
    assert SlideStatus.of(entry).own() == 'Negative'
    replace('replaced-1.tif', 'high')
    first.signOut(other, 'HSIL (CIN3)', '', [:])
    assert SlideStatus.of(entry).own() == null
    api.grade(entry, model)
    assert SlideStatus.of(entry).own() == null && Log.of(entry).events('kind', 'diagnosis').size() == 1
}

check('an old result is not imported onto a changed file') {
    def (other, entry) = alone('changed', 'changed.tif', 'low')
    other.reviewer('Dr A').signOut(entry, 'LSIL', '', [:])
    other.exportResults(work.resolve('before') as String)
    work.resolve('changed.tif').toFile() << 'another scan of the same size'
    assert other.importResults(work.resolve('before') as String).failures()[0].contains('earlier image')
    assert caseOf(other, entry).state().name() == 'IN_REVIEW' && SlideStatus.of(entry).error()
}

check('a receipt has the same fingerprint as a review') {
    def other = Cervipath.of(newProject('receipts'))
    def entry = addImage(other.images().project(), 'receipt.tif', 'high')
    def folder = Disk.list(work.resolve('command-line')).collect { new SlideFolder(it) }.find { it.used }
    assert Receipt.scanOf(folder).sample() == Scan.sampleOf(entry)
    other.importResults(folder.path() as String).check()
    work.resolve('receipt.tif').toFile() << 'another scan of the same size'
    assert other.importResults(folder.path() as String).failures()[0].contains('earlier image')
}

check('signing asks about an unopened slide, a contradiction and pending p16') {
    def (benign, high) = [graded('asked-1.tif', 'benign', 'asked'), graded('asked-2.tif', 'high', 'asked')]
    first.open(benign)
    assert asked(high, form('HSIL (CIN2)')) == ['unopened']
    findingsOf(high).each { first.accept(high, it) }
    assert asked(high, form('HSIL (CIN2)')) == []
    assert asked(high, form('HSIL (CIN2)', [p16: 'pending'])) == ['pending']
    draw(benign, PathObjects.createAnnotationObject(ROIs.createRectangleROI(300, 300, 200, 200), Drawn.MISSED_HSIL))
    def questions = first.signing(high).preview(form('Negative'), '').questions()
    assert questions.findAll { it.kind() == 'contradicted' }*.slide().unique() == ['asked-1.tif', 'asked-2.tif']
    assert caseOf(api, benign) && benign.metadata['Cervipath worst first'] == '1 HSIL'
    def signing = first.signing(high)
    def shown = signing.preview(form('Negative'), '')
    assert refusal { signing.sign(form('Negative'), '', new Signing.Preview(shown.text(), [], [], false)) }.contains('Before signing')
}

check('the text has only what was shown and confirmed') {
    def entry = graded('invasive.tif', 'high')
    findingsOf(entry).each { first.accept(entry, it) }
    assert api.caseText(entry).startsWith('AUTOMATIC')
    def signing = first.signing(entry)
    def shown = signing.preview(form('Invasive'), '')
    assert refusal { signing.sign(form('AIS'), '', shown) }.contains('not the one that was shown')
    def lines = signing.sign(form('Invasive'), '', shown).readLines()
    assert lines[0..-2] == ['Case invasive.tif, 1 slide', 'Diagnosis: Invasive carcinoma'] && shown.offered()
}

check('a question to a colleague is private') {
    def (other, entry) = alone('held', 'held.tif', 'high')
    def reviewer = other.reviewer('Dr A')
    reviewer.signOut(entry, 'Awaiting p16 or levels', 'Zebra: would you look?', [:])
    reviewer.note(entry, 'Zebra again')
    assert caseOf(other, entry).answer().isHeld()
    assert !reviewer.signOut(entry, 'HSIL (CIN2)', '', [:]).contains('Zebra')
    assert other.caseDetail(entry).notes().size() == 2
    other.exportResults(work.resolve('held-out') as String)
    work.resolve('held-out').toFile().eachFileRecurse { assert !(it.name ==~ /.*\.(html|csv)/ && it.text.contains('Zebra')) }
}

check('AIS is not HSIL, and goes with CIN') {
    def entry = graded('glands.tif', 'benign')
    first.signOut(entry, 'AIS', '', [:])
    assert entry.metadata['Cervipath reviewed grade'] == 'Review' && caseOf(api, entry).state().name() == 'SIGNED_OUT'
    assert first.signOut(entry, 'AIS + HSIL (CIN3)', '', [:], 'Levels') =~ /\(AIS\); High-grade/
    assert refusal { first.decide(entry, 'Negative + AIS', '') }.contains('together')
}

check('signing twice records once') {
    def entry = graded('twice.tif', 'low')
    def signing = first.signing(entry)
    def shown = signing.preview(form('LSIL (CIN1)'), '')
    2.times { signing.sign(form('LSIL (CIN1)'), '', shown) }
    assert Log.of(entry).events('kind', 'sign_out').size() == 1
}

check('a line with no class keeps a margin from being clear') {
    def entry = graded('lines.tif', 'high')
    def across = marginAcross(entry)
    def beside = across.ROI.translate(findingsOf(entry)[0].object().ROI.boundsWidth / 2 + 150, 0)
    draw(entry, PathObjects.createAnnotationObject(beside, across.pathClass))
    assert api.margins(entry)*.status() == ['clear']
    draw(entry, PathObjects.createAnnotationObject(across.ROI))
    assert api.margins(entry)*.status() != ['clear']
}

check('a review of format 2 keeps its keys, its marks and its image') {
    def entry = graded('earlier.tif', 'high')
    def (finding, file) = [findingsOf(entry)[0], SlideFolder.of(entry).path().resolve('review.json')]
    def said = [reviewer: 'Dr Old', time: '2026-01-01T09:00:00Z']
    def mark = [action: 'dismissed', grade: 'HSIL', reason: finding.reason(), x_um: finding.xUm() + 5, y_um: finding.yUm()]
    def decision = [diagnosis: 'Negative', grade: 'No SIL', automatic_grade: 'HSIL', comment: '', case_slides: 1]
    Disk.write(file, Json.write([format_version: 2, decisions: [decision + said], marks: [mark + said]]))
    first.open(entry)
    api.redraw(entry)
    assert Log.of(entry).document().has('decisions') && findingsOf(entry)[0].dismissed
    assert caseOf(api, entry).state().name() == 'SIGNED_OUT'
    replace('earlier.tif', 'low')
    api.grade(entry, model)
    assert caseOf(api, entry).diagnosis().isEmpty() && api.caseDetail(entry).history()*.author() == ['Dr Old']
}

check('listing and marking need no engine') {
    def entry = graded('quiet.tif', 'high')
    def before = api.cases()*.state()
    Engine.bridge().close()
    assert api.cases()*.state() == before
    first.open(entry)
    first.dismiss(entry, findingsOf(entry)[0])
    assert Engine.bridge().process().isEmpty() && Log.of(entry).events().size() == 2
}

check('the audit names a miss') {
    first.signOut(graded('missed.tif', 'benign'), 'HSIL (CIN3)', '', [:])
    assert api.audit().text().contains('missed.tif') && !api.audit().canCalibrate()
}

check('enough sign-outs set the threshold of a new model') {
    def other = Cervipath.of(newProject('calibrated'))
    def own = other.images().project()
    def name = other.importModel(model)
    def entry = addImage(own, 'calibrated.tif', 'high').tap { other.grade(it, name) }
    while (!other.audit().canCalibrate()) {
        assert own.imageList.size() < 100
        10.times { other.reviewer('Dr A').signOut(own.addDuplicate(entry, true), 'HSIL', '', [:]) }
    }
    def calibrated = other.calibrate()
    assert other.models().with { [chosen().get(), previous().get()] } == [calibrated, name]
    assert other.describe(calibrated).operatingPoint() != other.describe(name).operatingPoint()
}
