package qupath.ext.cervipath.core.exchange;

import java.awt.image.BufferedImage;
import java.util.Map;
import java.util.stream.Collectors;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.lib.projects.ProjectImageEntry;

/** A case's folders as the engine has brought them up to date, with their reports. */
record CasePages(Map<String, byte[]> files, Summary summary) {
    /** The path of the case's report, and each folder's name by its entry's ID. */
    record Summary(String report, Map<String, String> folders) {}

    static CasePages of(Map<String, byte[]> folders, Progress progress) {
        var files = Engine.bridge().caseFolders(folders, progress);
        return new CasePages(files, Json.read(files.get("case.json"), Summary.class));
    }

    String folderName(ProjectImageEntry<BufferedImage> entry) {
        return summary.folders.get(entry.getID());
    }

    Map<String, byte[]> slideFiles(ProjectImageEntry<BufferedImage> entry) {
        var start = folderName(entry) + "/";
        return files.keySet().stream()
                .filter(name -> name.startsWith(start))
                .collect(Collectors.toMap(name -> name.substring(start.length()), files::get));
    }
}
